// One card of the page: its requests, with their progress, their error and their curl commands.

import { list, runJob, send } from "./api.js";
import { curl } from "./curl.js";
import { byId } from "./dom.js";

export class Step {
  #section;
  #running = new AbortController();

  constructor(id) {
    this.#section = byId(id);
    this.#section.append(byId("step").content.cloneNode(true));
  }

  get busy() {
    return this.#section.ariaBusy === "true";
  }

  /** Forgets any work under way, and shows the step's controls or else its placeholder. */
  reset(open) {
    this.#running.abort();
    this.#section.classList.toggle("open", Boolean(open));
    this.#part(".curl").hidden = true;
    this.#part(".error").textContent = "";
    this.#rest();
  }

  reveal() {
    this.#section.scrollIntoView({ block: "nearest" });
  }

  /** Shows what the step would send, before it is run. */
  preview(...requests) {
    this.#part(".curl pre").textContent = requests.map(curl).join("\n\n");
    this.#part(".curl").hidden = false;
  }

  /** Runs `work({send, list, job})`. It supersedes the last run, whose replies never arrive. */
  async run(work) {
    this.#running.abort();
    const { signal } = (this.#running = new AbortController());
    const sent = [];
    const shown = (call) => async (request) => {
      this.preview(...sent, request);
      const reply = await call(request, signal, (...state) => this.#report(...state));
      signal.throwIfAborted();
      sent.push(request);
      this.preview(...sent); // The request may have asked for the key.
      return reply;
    };
    this.#part(".error").textContent = "";
    this.#section.ariaBusy = "true";
    try {
      await work({ send: shown(send), list: shown(list), job: shown(runJob) });
    } catch (error) {
      if (!signal.aborted) this.#part(".error").textContent = error.message;
    }
    if (!signal.aborted) this.#rest();
  }

  #report(progress, cancel) {
    const bar = this.#part("progress");
    if (progress) bar.value = progress;
    else bar.removeAttribute("value");
    this.#part(".working button").onclick = cancel;
    this.#part(".working").hidden = false;
  }

  #rest() {
    this.#section.ariaBusy = "false";
    if (this.#part(".working").contains(document.activeElement)) this.#part("form button").focus();
    this.#part(".working").hidden = true;
  }

  #part(selector) {
    return this.#section.querySelector(selector);
  }
}
