// The version's training, validated and expected loss, between the baseline and the Bayes loss.

import { hasSingleAnswers } from "../core/catalog.js";
import { badge, bar, button, byId, cells, fill, hint, items, strong } from "../core/dom.js";
import { state, watch, watchModel } from "../core/state.js";
import { inPageWords } from "../parts/mentions.js";
import { count, number } from "../parts/numbers.js";
import { Step } from "../parts/step.js";
import { heldOut, lossInWords, lossName, modelName } from "../parts/words.js";

const MOST_BASELINES = 4;

const step = new Step("loss");
/** The version's evaluation under the session's distribution. */
let truth = null;
/** The session's estimated Bayes loss, once it has been asked for. */
let bounds = null;

const span = (low, high) => `${number(low)} to ${number(high)}`;

function known(name, { value, error, method }, note, tone) {
  const sampled = method === "sampling";
  const text = sampled ? `${number(value, 4)} ± ${number(error, 1)}` : number(value);
  return { name, note: `${note}, ${sampled ? "sampled" : "exact"}`, text, value, tone };
}

function plain(name, note, value) {
  return value !== null && { name, note, text: number(value), value, tone: "muted" };
}

function validatedRow(model) {
  const { validation_loss: loss, validation_interval: interval } = model;
  if (loss === null) return { name: "Validated loss", text: "not validated" };
  const [low, high] = interval ?? [loss, loss];
  const note = `on ${heldOut(model)}${interval ? `; 95% interval ${span(low, high)}` : ""}`;
  return { name: "Validated loss", note, text: number(loss), value: loss, low, high };
}

function bayesRow() {
  const { session } = state;
  const row = { name: "Bayes loss", note: "the least that any model can have", tone: "floor" };
  if (truth) return known(row.name, truth.bayes_loss, row.note, row.tone);
  if (bounds) {
    const { lower: low, upper: high, estimate } = bounds;
    const note = `estimated from the samples; likely ${span(low, high)}`;
    return { ...row, note, text: number(estimate), value: estimate, low, high };
  }
  if (session.distribution && step.busy) return { ...row, text: "…" };
  return {
    ...row,
    text: hasSingleAnswers(session.task) ? button("Estimate it", estimate) : "unknown",
  };
}

function estimate() {
  if (step.busy) return;
  step.run(async (api) => {
    const json = { session: state.session.name };
    bounds = await api.job({ method: "POST", path: "/v1/studies/bayes-bounds", json });
    draw();
  });
}

async function evaluate(api, request) {
  const found = await api.send(request);
  truth = found.bayes_loss && found;
}

function draw() {
  const { model } = state;
  const rows = [
    plain("Baseline", "always the same guess", model.baseline_loss),
    plain(
      "Training loss",
      "on the samples that it learned from, which flatters it",
      model.empirical_loss,
    ),
    validatedRow(model),
    truth && known("Expected loss", truth.expected_loss, "on all possible samples"),
    bayesRow(),
  ].filter(Boolean);
  // One wild figure must not flatten the other bars.
  const widest = Math.max(...rows.map(({ value = 0, high = value }) => high));
  const full = Math.min(widest, MOST_BASELINES * model.baseline_loss || widest) || 1;
  fill(
    byId("bars"),
    rows.map((row) => bar(row, full)),
  );
  fill(byId("meaning"), meaning(state));
  fill(byId("notes"), items([belowBayes(model), ...model.notes.map(inPageWords)].filter(Boolean)));
}

function meaning({ model, session }) {
  const words = (value) => lossInWords(value, session);
  const loss = truth?.expected_loss.value ?? model.validation_loss;
  if (loss === null) return "It was not validated, so its loss on new samples is unknown.";
  const other = truth
    ? ` The best possible model ${words(truth.bayes_loss.value)}.`
    : ` A constant guess ${words(model.baseline_loss)}.`;
  // With no errors among the held-out samples, only the interval says how rare they are.
  const own =
    loss || truth || !model.validation_interval
      ? words(loss)
      : `${words(model.validation_interval[1])} at worst`;
  return ["On new samples it ", strong(own), ".", (truth || model.baseline_loss !== null) && other];
}

/** No model beats the Bayes loss, so a figure that seems to must be explained. */
function belowBayes({ empirical_loss: training, validation_loss: validated, n_samples }) {
  const isBelow = (loss) => truth && loss !== null && loss < truth.bayes_loss.value;
  const samples = count(n_samples, "sample");
  if (isBelow(validated))
    return `The validated loss is below the Bayes loss by chance: these ${samples} happen to be easy. The expected loss never is.`;
  if (isBelow(training))
    return "The training loss is below the Bayes loss because the model has also fitted the luck in its own samples.";
  return null;
}

function candidateRow({ model, loss, standard_error, n_samples }, place) {
  const name = [modelName(model), " ", place === 0 && badge("chosen")];
  return cells([
    name,
    [number(loss), hint(` ± ${number(standard_error, 2)}`)],
    n_samples.toLocaleString("en"),
  ]);
}

watch(
  ({ session }) => [session?.name, session?.n_samples],
  () => (bounds = null),
);

watchModel((model) => {
  step.reset(model);
  truth = null;
  if (!model) return;
  const { ref, candidates } = model;
  fill(
    byId("about-model"),
    strong(ref),
    " ",
    hint(candidates && "Auto chose ", modelName(model.model)),
  );
  byId("about-figures").textContent =
    `Each figure is the ${lossName(model.loss)}; lower is better.`;
  byId("race").hidden = !candidates;
  byId("race-title").textContent = `Auto tried ${count(candidates?.length ?? 0, "model")}`;
  fill(byId("candidates"), candidates?.map(candidateRow));
  const reading = { path: `/v1/models/${ref}` };
  const evaluating = { method: "POST", path: `${reading.path}/evaluate` };
  const isKnown = state.session.distribution;
  step.curl("get these figures", reading, ...(isKnown ? [evaluating] : []));
  if (isKnown) step.run((api) => evaluate(api, evaluating)).then(() => state.model && draw());
  draw();
});
