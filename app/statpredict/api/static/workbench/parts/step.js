// One card of the page: its requests, with their progress and their error, and its curl commands.

import { followJob, runJob, send } from "../core/api.js";
import { commands } from "../core/curl.js";
import { byId, copyOf } from "../core/dom.js";
import { inPageWords } from "./mentions.js";

export class Step {
  #section;
  #running = new AbortController();

  constructor(id) {
    this.#section = byId(id);
    this.#section.append(copyOf("step"));
  }

  get busy() {
    return this.#section.ariaBusy === "true";
  }

  /** Forgets any work under way, and shows the step's controls or else its placeholder. */
  reset(open = true) {
    this.#running.abort();
    this.#section.classList.toggle("open", Boolean(open));
    if (!open) this.curl();
    this.complain(null);
    this.#rest();
  }

  reveal() {
    this.#section.scrollIntoView({ block: "nearest" });
  }

  /** Shows commands for what the step would do now, never for what it did. */
  curl(purpose, ...requests) {
    this.#part(".curl summary").textContent = `curl: ${purpose}`;
    this.#part(".curl pre").textContent = commands(requests);
    this.#part(".curl").hidden = !requests.length;
  }

  complain(message) {
    const words = inPageWords(message ?? "");
    this.#part(".error").textContent = words;
    this.showControlsIn(words);
  }

  /** A control that a message names must be in sight. */
  showControlsIn(words) {
    for (const label of this.#section.querySelectorAll("details [data-named]")) {
      if (words.includes(`“${label.dataset.named}`)) label.closest("details").open = true;
    }
  }

  /** Runs `work({send, job, follow})`. It supersedes the last run, whose replies never arrive. */
  async run(work) {
    this.#running.abort();
    const { signal } = (this.#running = new AbortController());
    const report = (progress) => signal.aborted || this.#report(progress);
    const own = (call) => async (request) => {
      const reply = await call(request, signal, report);
      signal.throwIfAborted();
      return reply;
    };
    this.complain(null);
    this.#section.ariaBusy = "true";
    try {
      await work({ send: own(send), job: own(runJob), follow: own(followJob), signal });
    } catch (error) {
      if (!signal.aborted) this.complain(error.message);
    }
    if (!signal.aborted) this.#rest();
  }

  #report({ doing, share, cancel }) {
    const bar = this.#part("progress");
    if (share) bar.value = share;
    else bar.removeAttribute("value");
    this.#part(".working span").textContent = doing;
    this.#part(".working button").onclick = cancel;
    this.#part(".working").hidden = false;
  }

  #rest() {
    this.#section.ariaBusy = "false";
    if (this.#part(".working").contains(document.activeElement)) this.#part("h2").focus();
    this.#part(".working").hidden = true;
  }

  #part(selector) {
    return this.#section.querySelector(selector);
  }
}
