// Data drawn from a built-in distribution.

import { byId, onSubmit, options } from "../core/dom.js";
import { Costs } from "../parts/costs.js";
import { DISTRIBUTIONS } from "../parts/distributions.js";
import { create, nameIn, preview, samplesPath, step } from "./creating.js";

const form = byId("draw");
const { distribution: menu, n, seed } = form.elements;
const costs = new Costs(form, "Some mistakes cost more than others");
const chosen = () => DISTRIBUTIONS[menu.selectedIndex];

export const freshSeed = () => Math.floor(Math.random() * 1e6);

/** The plan for a session of `n` samples from its own distribution. */
export function drawing(definition, n, seed) {
  const json = { distribution: definition.distribution, n, seed };
  const pipedFrom = { method: "POST", path: "/v1/distributions/sample", json };
  const samples = { method: "POST", path: samplesPath(definition.name), pipedFrom };
  return { definition, samples, notes: [`Drawn with seed ${seed}.`] };
}

function plan() {
  const { name, distribution } = chosen();
  const task = distribution.classes ? "classification" : "regression";
  const definition = { name: nameIn(form, name), task, loss: costs.loss, distribution };
  return drawing(definition, n.valueAsNumber, seed.value ? seed.valueAsNumber : freshSeed());
}

export const show = () => preview(plan());

function takeDistribution() {
  byId("about-distribution").textContent = chosen().about;
  costs.reset(chosen().distribution.classes?.map(({ label }) => label));
}

menu.append(...options(DISTRIBUTIONS.map(({ title }) => title)));
menu.onchange = takeDistribution;
takeDistribution();

form.oninput = form.onchange = show;
onSubmit(
  form,
  () =>
    step.busy ||
    step.run((api) => create(api, plan())).then(() => form.checkVisibility() && show()),
);
