// The model's loss, between the baseline and the Bayes loss.

import { bar, byId, element, items } from "./dom.js";
import { diagnosis, model, session } from "./state.js";
import { Step } from "./step.js";
import { heldOut, lossName, modelName, number, validated } from "./words.js";

const step = new Step("loss");
let truth = null;

function known(name, { value, error, method }, note, tone) {
  const sampled = method === "sampling";
  const text = sampled ? `${number(value, 4)} ± ${number(error, 1)}` : number(value);
  return { name, note: `${sampled ? "sampled" : "exact"}, ${note}`, text, low: value, tone };
}

function bayesRow() {
  if (truth) return known("Bayes loss", truth.bayes_loss, "the best possible", "floor");
  const row = { name: "Bayes loss", tone: "floor" };
  const { lower, upper } = diagnosis.value?.bounds ?? {};
  if (lower !== undefined) {
    const text = `${number(lower)} to ${number(upper)}`;
    return { ...row, note: "estimated from the samples", text, low: lower, high: upper };
  }
  const estimable = model.value.loss.kind === "zero_one" && !diagnosis.value;
  const note = estimable
    ? "Diagnose estimates it"
    : "only a known distribution gives it for this loss";
  return { ...row, note: session.value.distribution ? "" : note, text: "unknown" };
}

function draw() {
  const { baseline_loss: baseline, validation_loss: loss, validation_interval: interval } = model.value;
  const rows = [
    baseline !== null && {
      name: "Baseline",
      note: "the best constant guess",
      text: number(baseline),
      low: baseline,
      tone: "muted",
    },
    {
      name: "Validated loss",
      note: heldOut(model.value),
      text: validated(model.value),
      low: interval?.[0] ?? loss ?? 0,
      high: interval?.[1] ?? loss ?? 0,
    },
    truth &&
      known("Expected loss", truth.expected_loss, `${number(truth.excess_loss, 2)} above Bayes`),
    bayesRow(),
  ].filter(Boolean);
  const full = Math.max(...rows.map(({ low = 0, high = low }) => high)) || 1;
  byId("bars").replaceChildren(
    ...rows.map(({ low = 0, high = low, ...row }) =>
      bar({ ...row, low: low / full, high: high / full }),
    ),
  );
}

model.watch((shown) => {
  step.reset(shown);
  truth = null;
  if (!shown) return;
  byId("about-model").replaceChildren(
    element("strong", {}, shown.ref),
    `: ${modelName(shown.model)}. Each figure is the ${lossName(shown.loss)}; lower is better.`,
  );
  byId("notes").replaceChildren(...items(shown.notes));
  draw();
  const path = `/v1/models/${shown.ref}`;
  const { distribution } = session.value;
  if (!distribution) return step.preview({ path });
  step.run(async (api) => {
    truth = await api.send({ method: "POST", path: `${path}/evaluate`, json: { distribution } });
    draw();
  });
});

diagnosis.watch(() => model.value && draw());
