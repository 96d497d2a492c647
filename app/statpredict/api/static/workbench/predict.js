// Trying the model on one row.

import { send } from "./api.js";
import { hasOneClass, tasks } from "./catalog.js";
import { Costs } from "./costs.js";
import { bar, byId, element, onSubmit, options } from "./dom.js";
import { model } from "./state.js";
import { Step } from "./step.js";
import { number, percent } from "./words.js";

const step = new Step("predict");
const form = byId("predict").querySelector("form");
const { level } = form.elements;
const costs = new Costs(form, "Decide under other costs");
const MOST_BARS = 8;
let fields = new Map();

function field(categories, readAs = "") {
  const isTyped = /^dates|text$/.test(readAs);
  if (isTyped) return element("input", { type: "text", placeholder: "missing" });
  return categories
    ? element("select", {}, new Option("(missing)", ""), ...options(categories))
    : element("input", { type: "number", step: "any", placeholder: "missing" });
}

function valueOf(input) {
  if (input.value === "") return null;
  return input.type === "number" ? input.valueAsNumber : input.value;
}

function predicting() {
  const { ref, task } = model.value;
  const row = Object.fromEntries([...fields].map(([name, input]) => [name, valueOf(input)]));
  const json = {
    x: [tasks.get(task).shape.chained ? [row] : row],
    loss: costs.loss,
    level: Number(level.value) || undefined,
    unknown: Object.values(row).includes(null) ? "impute" : undefined,
  };
  return { method: "POST", path: `/v1/models/${ref}/predict`, json };
}

/** Starts from the session's first sample, so that there is something to try at once. */
async function prefill({ name: session, task }) {
  const own = fields;
  const [{ features }, { x }] = await Promise.all([
    send({ path: `/v1/sessions/${session}` }),
    send({ path: `/v1/sessions/${session}/samples`, query: { limit: 1 } }),
  ]);
  const first = (tasks.get(task).shape.chained ? x[0]?.[0] : x[0]) ?? [];
  for (const [name, input] of own) {
    const value = Array.isArray(first) ? first[features.indexOf(name)] : first[name];
    const isFraction = typeof value === "number" && !Number.isInteger(value);
    input.value ||= isFraction ? Number(value.toPrecision(6)) : (value ?? "");
    if (input.selectedIndex < 0) input.selectedIndex = 0;
  }
}

function show(
  { prediction: [answer], classes, probabilities, risk, interval, sets, imputed, unusual },
  asked,
) {
  const { task } = model.value;
  const coverage = `${100 * asked.level}%`;
  const facts = [
    interval && `${coverage} interval: ${interval[0].map((end) => number(end, 4)).join(" to ")}.`,
    sets && `${coverage} set: ${sets[0].join(", ") || "empty"}.`,
    risk && `Expected cost: ${number(risk.flat()[0])}.`,
    imputed.length && `Filled in: ${imputed.map(([, feature]) => feature).join(", ")}.`,
    unusual.length && `Unlike the samples: ${unusual.map(([, feature]) => feature).join(", ")}.`,
  ].filter(Boolean);
  const shares =
    hasOneClass(task) ? classes.map((label, at) => [label, probabilities[0][at]]) : [];
  const bars = shares
    .sort((a, b) => b[1] - a[1])
    .slice(0, MOST_BARS)
    .map(([label, low]) =>
      bar({ name: `${label}`, text: percent(low), low, tone: label === answer ? "" : "muted" }),
    );
  const text = tasks.get(task).shape.numeric ? number(answer, 4) : [answer].flat().join(" > ");
  byId("prediction").replaceChildren(
    element("p", {}, "Prediction: ", element("span", { className: "answer" }, text)),
    ...(bars.length ? [element("dl", { ariaLabel: "Probabilities" }, ...bars)] : []),
    ...facts.map((fact) => element("p", {}, fact)),
  );
}

model.watch((shown) => {
  step.reset(shown);
  byId("prediction").replaceChildren();
  if (!shown) return;
  const categories = new Map(Object.entries(shown.categories));
  const readAs = new Map(Object.entries(shown.read_as ?? {}));
  fields = new Map(
    shown.features.map((name) => [name, field(categories.get(name), readAs.get(name))]),
  );
  byId("row").replaceChildren(
    ...[...fields].map(([name, input]) => element("label", {}, name, input)),
  );
  costs.reset(hasOneClass(shown.task) ? shown.classes : null, shown.loss);
  level.value = "";
  step.run(async () => {
    await prefill(shown);
    if (model.value === shown) step.preview(predicting());
  });
});

form.oninput = () => step.preview(predicting());
onSubmit(form, () => {
  const request = predicting();
  byId("prediction").replaceChildren();
  step.run(async (api) => show(await api.send(request), request.json));
});
