// Data drawn from a built-in distribution.

import { send } from "./api.js";
import { Costs } from "./costs.js";
import { DISTRIBUTIONS } from "./distributions.js";
import { byId, onSubmit, options } from "./dom.js";
import { create, freeName, step } from "./sessions.js";

const form = byId("draw");
const { distribution: menu, n, session: name } = form.elements;
const costs = new Costs(form, "Some mistakes cost more than others");
const chosen = () => DISTRIBUTIONS[menu.selectedIndex];

export function suggestName() {
  name.value = freeName(chosen().name);
}

function takeDistribution() {
  byId("about-distribution").textContent = chosen().about;
  costs.reset(chosen().distribution.classes?.map(({ label }) => label));
  suggestName();
}

menu.append(...options(DISTRIBUTIONS.map(({ title }) => title)));
menu.onchange = takeDistribution;
takeDistribution();

onSubmit(form, () => {
  if (step.busy) return;
  const { distribution } = chosen();
  const task = distribution.classes ? "classification" : "regression";
  const definition = { name: name.value, task, loss: costs.loss };
  const json = { distribution, n: n.valueAsNumber };
  const drawing = { method: "POST", path: "/v1/distributions/sample", json };
  step.run(async (api) => {
    await create(api, definition, { json: await send(drawing), pipedFrom: drawing }, distribution);
    suggestName();
  });
});
