// Trying the version on one row, or on a whole file.

import { hasOneClass, hasSingleAnswers, tasks } from "../core/catalog.js";
import { byId, fill, onSubmit } from "../core/dom.js";
import { state, watch, watchModel } from "../core/state.js";
import { answer, scoredFile } from "../parts/answers.js";
import { Costs } from "../parts/costs.js";
import { featureField, setText } from "../parts/fields.js";
import { Picker } from "../parts/picker.js";
import { Step } from "../parts/step.js";

const step = new Step("predict");
const form = byId("predict").querySelector("form");
const { impute, level, rows } = form.elements;
const costs = new Costs(form, "Decide under other costs");
const picker = new Picker(byId("predict-file"), "Drop a file to predict, or choose one", takeFile);
/** What has been typed for each feature. It outlasts a change of version. */
const typed = new Map();
let fields = [];

const isChained = () => tasks.get(state.model.task).shape.chained;
const wantsFile = () => rows.value === "file";

function predicting() {
  const path = `/v1/models/${state.model.ref}/predict`;
  const asked = { loss: costs.loss, level: Number(level.value) || undefined };
  if (wantsFile()) {
    const query = { ...asked, keep: "*", unknown: impute.checked && "impute" };
    const saveAs = picker.file?.name.replace(/(\.\w+)?(\.gz)?$/, "-predictions.csv");
    return (
      picker.file && { ...picker.posting(path, query), headers: { Accept: "text/csv" }, saveAs }
    );
  }
  const row = Object.fromEntries(fields.map(({ name, read }) => [name, read()]));
  const json = { x: [isChained() ? [row] : row], ...asked, unknown: "impute" };
  return { method: "POST", path, json };
}

/** Any change to the question takes the old answer away. */
function ask() {
  step.reset();
  fill(byId("prediction"));
  byId("row").hidden = byId("row").disabled = wantsFile();
  byId("many").hidden = !wantsFile();
  preview();
}

function preview() {
  const request = predicting();
  if (request) step.curl(`predict this ${rows.value}`, request);
  else step.curl();
}

function predict() {
  const request = predicting();
  if (!request) return step.complain("Choose a file first.");
  fill(byId("prediction"));
  step.run(async (api) => {
    const reply = await api.send(request);
    const shown = request.file
      ? scoredFile(reply, await reply.text(), request, state.model)
      : answer(reply, request.json, state);
    api.signal.throwIfAborted();
    fill(byId("prediction"), shown);
  });
}

function takeFile() {
  if (!state.model) return step.complain("Fit a model first. It can then predict this file.");
  rows.value = "file";
  ask();
  if (form.reportValidity()) predict();
}

/** Fields that nobody has typed in start from the session's first sample. */
async function prefill(api) {
  const { name, features } = state.session;
  const { x } = await api.send({ path: `/v1/sessions/${name}/samples`, query: { limit: 1 } });
  const first = (isChained() ? x[0]?.[0] : x[0]) ?? [];
  for (const field of fields.filter(({ name }) => !typed.has(name))) {
    const value = first[Array.isArray(first) ? features.indexOf(field.name) : field.name] ?? null;
    typed.set(field.name, value === null ? "" : field.textOf(value));
    setText(field, typed.get(field.name));
  }
  preview();
}

watch(
  ({ session }) => session?.name,
  () => {
    typed.clear();
    picker.clear();
    form.reset();
    costs.reset(null);
  },
);

watchModel((model) => {
  if (!model) return step.reset(false);
  fields = model.features.map((name) => featureField(name, model, state.session));
  for (const field of fields) {
    setText(field, typed.get(field.name) ?? "");
    field.input.oninput = () => typed.set(field.name, field.input.value);
  }
  fill(
    byId("row"),
    fields.map(({ label }) => label),
  );
  costs.offer(hasOneClass(model.task) ? model.classes : null, model.loss);
  level.parentElement.hidden = !hasSingleAnswers(model.task) || model.validation_loss === null;
  if (level.parentElement.hidden) level.value = "";
  byId("predicting-with").textContent = `with ${model.ref}`;
  ask();
  if (fields.some(({ name }) => !typed.has(name))) step.run(prefill);
});

form.oninput = ask;
onSubmit(form, predict);
