// The open session: what is predicted, from which columns and at what costs.

import { list } from "../core/api.js";
import { byId, element, fill, hint, items, onSubmit, options, strong } from "../core/dom.js";
import { go, refresh, state, watch } from "../core/state.js";
import { inPageWords } from "../parts/mentions.js";
import { freeName, knowSessions } from "../parts/names.js";
import { count } from "../parts/numbers.js";
import { Picker } from "../parts/picker.js";
import { costsInWords, targetOf } from "../parts/words.js";
import { create, remarks, samplesPath, step } from "./creating.js";
import { drawing, freshSeed } from "./draw.js";

const filling = byId("filling");
const picker = new Picker(byId("filling-file"), "Drop its file here, or choose one", describe);
const path = () => `/v1/sessions/${state.session.name}`;

export function showSession() {
  const { session, model } = state;
  const { name, task, n_samples, distribution } = session;
  const columns = (session.features ?? []).map((feature) => columnRow(feature, session, model));
  const used = columns.filter((row) => !row.classList.contains("unused")).length;
  const from = n_samples ? ` from ${count(used, "column")} of ${count(n_samples, "sample")}` : "";
  const known = distribution ? ", drawn from a known distribution" : "";
  fill(
    byId("about-session"),
    "Predicts ",
    strong(targetOf(session)),
    ` (${task})${from}${known}. `,
    costsInWords(session.loss),
  );
  fill(byId("read-as"), columns).hidden = !columns.length;
  fill(byId("file-notes"), items((remarks.get(name) ?? []).map(inPageWords)));
  filling.hidden = n_samples > 0;
  byId("fixed").hidden = Boolean(distribution) || !n_samples;
  byId("draw-again").hidden = !distribution || !n_samples;
  const samples = { path: samplesPath(name), query: { limit: 5 } };
  step.curl("read this session", { path: path() }, samples);
}

/** How the version on show read a column, or before any fit, how the session holds it. */
function columnRow(name, session, model) {
  const is = (other) => other?.toLowerCase() === name.toLowerCase();
  const { scheme, by, group } = model?.validation ?? {};
  const isGroup = [session.group, group, scheme === "group" ? by : null].some(is);
  const isTime = [session.time, scheme === "time" ? by : null].some(is);
  const isIgnored = session.ignore.some(is);
  const isUsed = model ? model.features.includes(name) : !isIgnored && !isGroup;
  const type = { numeric: "numbers", categorical: "text" }[session.types[name]] ?? "empty";
  const facts = [
    isUsed && (model?.read_as[name] ?? type),
    !isUsed && !isGroup && (isIgnored ? "ignored" : "left out by the fit"),
    isGroup && "groups the rows",
    isTime && "orders the rows",
  ];
  const className = isUsed ? "" : "unused";
  return element(
    "li",
    { className },
    element("b", {}, name),
    hint(facts.filter(Boolean).join("; ")),
  );
}

function describe() {
  const { target } = filling.elements;
  byId("filling-target").hidden = true;
  step.run(async (api) => {
    const names = (await api.send(picker.describing())).columns.map(({ name }) => name);
    fill(target, options(names));
    target.value = names.find((name) => name === state.session.target) ?? names.at(-1);
    byId("filling-target").hidden = false;
  });
}

watch(
  ({ session }) => session?.name,
  () => {
    picker.clear();
    byId("filling-target").hidden = true;
  },
);

onSubmit(filling, () => {
  if (step.busy || byId("filling-target").hidden) return;
  const { name } = state.session;
  step.run(async (api) => {
    const query = { target: filling.elements.target.value };
    remarks.set(name, (await api.send(picker.posting(samplesPath(name), query))).notes);
    await refresh();
  });
});

byId("new-session").onclick = () => go("");

byId("draw-again").onclick = () => {
  if (step.busy) return;
  const { name, task, model, loss, target, distribution, n_samples } = state.session;
  step.run(async (api) => {
    knowSessions(await list({ path: "/v1/sessions" }));
    const options = state.model?.request?.model ?? model;
    const definition = { name: freeName(name), task, model: options, loss, target, distribution };
    await create(api, drawing(definition, n_samples, freshSeed()));
  });
};

byId("delete-session").onclick = () => {
  const { session, versions } = state;
  const held = `${count(session.n_samples, "sample")} and ${count(versions.length, "version")}`;
  if (!confirm(`Delete ${session.name} for good, with its ${held}?`)) return;
  step.run(async (api) => {
    await api.send({ method: "DELETE", path: path() });
    await go("");
  });
};
