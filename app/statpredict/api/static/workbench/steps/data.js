// The first step: the open session, or else the three ways to get one.

import { button, byId, element, fill, hint } from "../core/dom.js";
import { go, state, watch } from "../core/state.js";
import { knowSessions } from "../parts/names.js";
import { count } from "../parts/numbers.js";
import { Picker } from "../parts/picker.js";
import { step } from "./creating.js";
import * as draw from "./draw.js";
import { showSession } from "./session.js";
import * as upload from "./upload.js";

const { source } = byId("source").elements;
const SOURCES = { upload: upload.show, draw: draw.show, saved: showSaved };

function showSource() {
  for (const name in SOURCES) byId(name).hidden = name !== source.value;
  SOURCES[source.value]();
}

function showSaved() {
  const rows = state.sessions.map(({ name, task, n_samples, latest_version }) => {
    const facts = [task, count(n_samples, "sample"), latest_version ? "fitted" : "not fitted"];
    const open = button("Open", () => go(name), { ariaLabel: `Open ${name}` });
    return element(
      "li",
      {},
      element("span", {}, element("b", {}, name), hint(facts.join(", "))),
      open,
    );
  });
  fill(byId("sessions"), rows).hidden = !rows.length;
  byId("no-sessions").hidden = rows.length > 0;
  step.curl("list the sessions", { path: "/v1/sessions" });
}

// A session cannot change, so its form leaves the page when it opens: nothing that is on show can
// differ from what a fit will use.
watch(
  ({ session }) => session?.name,
  ({ session }) => {
    step.reset();
    byId("choosing").hidden = Boolean(session);
    byId("session").hidden = !session;
    byId("session-name").textContent = session?.name ?? "";
    document.title = `${session ? `${session.name} · ` : ""}statpredict workbench`;
  },
);

watch(
  ({ sessions, session, model, error }) => [sessions, session, model?.ref, error],
  ({ sessions, session, error }) => {
    if (!session) knowSessions(sessions);
    (session ? showSession : showSource)();
    step.complain(error);
  },
);

byId("source").onchange = () => {
  step.reset();
  showSource();
};

// A file goes to the part of the page that it lands on if that takes files, and is otherwise new data.
document.ondragover = (event) => event.preventDefault();
document.ondrop = async (event) => {
  const [file] = event.dataTransfer.files;
  if (!file) return;
  event.preventDefault();
  const near = Picker.near(event.target);
  if (near) return near.choose(file);
  source.value = "upload";
  await go("");
  showSource();
  upload.picker.choose(file);
  step.reveal();
};
