// The pictures that suit the version.

import { families, hasOneClass, hasSingleAnswers, tasks } from "../core/catalog.js";
import { byId, fill, onSubmit, options, phone, radio, showPicture } from "../core/dom.js";
import { state, watchModel } from "../core/state.js";
import { Costs } from "../parts/costs.js";
import { Step } from "../parts/step.js";
import { capital } from "../parts/words.js";

const step = new Step("pictures");
const form = byId("pictures").querySelector("form");
const { x, y } = form.elements;
const costs = new Costs(form, "Draw it under other costs");
const image = byId("picture");
/** How many features a picture lets one choose. */
const AXES = { regions: 2, effect: 1, fit: 1 };
const chosen = () => new FormData(form).get("plot");

function plotsFor({ task, model: { kind } }) {
  const own = (hasSingleAnswers(task) && families.get(kind)?.pictures) || [];
  return [...tasks.get(task).pictures, ...own];
}

function draw() {
  const { ref, features } = state.model;
  const plot = chosen();
  const axes = features.length > 1 ? (AXES[plot] ?? 0) : 0;
  x.parentElement.hidden = axes < 1;
  y.parentElement.hidden = axes < 2;
  const query = {
    x: axes > 0 && x.value,
    y: axes > 1 && y.value,
    loss: costs.loss,
    narrow: phone.matches,
  };
  const request = { path: `/v1/models/${ref}/plots/${plot}`, query, saveAs: `${plot}.svg` };
  step.curl("save this picture", request);
  step.run(async (api) => {
    showPicture(image, await api.send(request));
    image.alt = `${capital(plot)} of ${ref}`;
    image.dataset.plot = plot;
  });
}

// The picture and its axes stay as chosen where they can, so that versions are easy to compare.
watchModel((model) => {
  const plots = model ? plotsFor(model) : [];
  step.reset(plots.length);
  if (!plots.length) return showPicture(image, null);
  const plot = plots.includes(chosen()) && !image.hidden ? chosen() : plots[0];
  fill(
    byId("plots"),
    plots.map((one) => radio("plot", one, capital(one), { checked: one === plot })),
  ).hidden = plots.length === 1;
  for (const menu of [x, y]) {
    const feature = model.features.includes(menu.value) ? menu.value : "";
    fill(menu, new Option("automatic", ""), options(model.features)).value = feature;
  }
  costs.reset(hasOneClass(model.task) ? model.classes : null, model.loss);
  draw();
});

phone.addEventListener("change", () => image.hidden || draw());
form.onchange = ({ target }) => {
  if (x.value === y.value) (target === x ? y : x).value = "";
  if (form.reportValidity()) draw();
};
onSubmit(form, draw);
