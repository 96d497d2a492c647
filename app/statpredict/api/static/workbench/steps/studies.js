// Studies of the version on show. parts/questions.js lists them.

import { hasSingleAnswers } from "../core/catalog.js";
import {
  byId,
  element,
  fill,
  hint,
  items,
  onSubmit,
  phone,
  radio,
  showPicture,
} from "../core/dom.js";
import { state, watch } from "../core/state.js";
import { inPageWords } from "../parts/mentions.js";
import { number } from "../parts/numbers.js";
import { Picker } from "../parts/picker.js";
import { QUESTIONS } from "../parts/questions.js";
import { Step } from "../parts/step.js";
import { listed, modelName } from "../parts/words.js";
import { fit } from "./fit.js";

const step = new Step("studies");
const form = byId("studies").querySelector("form");
const { repeats } = form.elements;
const picker = new Picker(byId("new-rows"), "Drop a file of new rows, or choose one", takeFile);
// Larger sessions get fewer repeats by default, since each is slower and varies less.
const MANY_SAMPLES = 2000;
const LEAST_REPEATS = 3;
/** Results and their pictures by request, so that each is shown only beside its own question. */
const found = new Map();
/** The target's column in the file of new rows, if it has one. */
let target = null;

const kind = () => form.elements.question.value;
const keyOf = (request) => JSON.stringify([state.model.ref, request]);

function asking() {
  const { model, session, versions } = state;
  const question = QUESTIONS[kind()];
  const ticked = new FormData(form).getAll("rival");
  const models = [model, ...versions.filter(({ ref }) => ticked.includes(ref))].map(
    (one) => one.model,
  );
  const share = Math.min(MANY_SAMPLES / session.n_samples, 1);
  repeats.placeholder = Math.max(Math.round(share * (question.repeats ?? 0)), LEAST_REPEATS);
  const json = question.body({
    model,
    session,
    models,
    repeats: Number(repeats.value || repeats.placeholder),
  });
  const path = `/v1/studies/${kind()}`;
  const hasFile = question.fields.includes("new-rows") && picker.file;
  return hasFile ? picker.posting(path, { ...json, target }) : { method: "POST", path, json };
}

const drawing = (id) => ({ path: `/v1/studies/${id}/plot`, query: { narrow: phone.matches } });

function draw() {
  const { about, fields } = QUESTIONS[kind()];
  byId("about-question").textContent = about;
  for (const id of ["rivals", "repeats", "new-rows"]) byId(id).hidden = !fields.includes(id);
  if (state.versions.length < 2) byId("rivals").hidden = true;
  const request = asking();
  const saveAs = `${kind()}.json`;
  const picture = { ...drawing("ID"), idFrom: saveAs, saveAs: `${kind()}.svg` };
  step.curl("run this study and save its picture", { ...request, saveAs }, picture);
  showResult(found.get(keyOf(request)) ?? {});
}

function showResult({ result, picture }) {
  byId("finding").hidden = !result;
  showPicture(byId("study"), picture);
  if (!result) return;
  const { verdict, reasons = [] } = QUESTIONS[result.kind].finds(result);
  fill(byId("verdict"), verdict).hidden = !verdict;
  fill(byId("reasons"), items(reasons.map(inPageWords)));
  const { best, current } = result;
  byId("better").hidden = !best || best.loss >= current.loss;
  if (!best) return;
  const only = best.features ? `, on ${listed(best.features)} alone` : "";
  byId("best-model").textContent =
    `Best found: ${modelName(best.model)}${only}, with a loss of ${number(best.loss)}.`;
  // A model on chosen features needs a session that ignores the others.
  Object.assign(byId("fit-best"), { hidden: Boolean(only), onclick: () => fit(best.model) });
}

async function study(api) {
  const request = asking();
  const result = await api.job(request);
  found.set(keyOf(request), { result, picture: await api.send(drawing(result.id)) });
  draw();
}

function takeFile() {
  if (!state.model) return step.complain("Fit a model first. New rows can then be monitored.");
  form.elements.question.value = "monitor";
  for (const [key, { result }] of found) if (result.kind === "monitor") found.delete(key);
  draw();
  step.run(async (api) => {
    const { columns } = await api.send(picker.describing());
    target = columns.find(({ name }) => name === state.session.target)?.name;
    await study(api);
  });
}

const rival = ({ ref, version, model }) =>
  element(
    "label",
    { className: "inline" },
    element("input", { type: "checkbox", name: "rival", value: ref }),
    element("span", {}, `Version ${version} `, hint(modelName(model))),
  );

watch(
  ({ session }) => [session?.name, session?.n_samples],
  ({ session }) => {
    found.clear();
    picker.clear();
    const offered = Object.entries(QUESTIONS).filter(
      ([, { needsSingleAnswers }]) =>
        session && (!needsSingleAnswers || hasSingleAnswers(session.task)),
    );
    fill(
      byId("questions"),
      offered.map(([name, { title }], at) => radio("question", name, title, { checked: !at })),
    );
  },
);

watch(
  ({ session, versions, model }) => [session?.n_samples, versions.length, model?.ref],
  ({ versions, model }) => {
    step.reset(model);
    if (!model) return;
    byId("studying").textContent = `of ${model.ref}`;
    fill(byId("rival-list"), versions.filter(({ ref }) => ref !== model.ref).map(rival));
    draw();
  },
);

form.oninput = () => {
  step.reset();
  draw();
};
onSubmit(form, () => step.busy || step.run(study));
