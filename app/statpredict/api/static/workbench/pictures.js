// The pictures that suit the model.

import { families, hasOneClass, hasSingleAnswers, tasks } from "./catalog.js";
import { Costs } from "./costs.js";
import { byId, element, onSubmit, options, showPicture } from "./dom.js";
import { model, session } from "./state.js";
import { Step } from "./step.js";

const step = new Step("pictures");
const form = byId("pictures").querySelector("form");
const { x, y } = form.elements;
const costs = new Costs(form, "Draw it under other costs");
const image = byId("picture");
const title = (plot) => plot[0].toUpperCase() + plot.slice(1);

function plotsFor({ task, model: { kind } }) {
  const own = (hasSingleAnswers(task) && families.get(kind)?.pictures) || [];
  return [...tasks.get(task).pictures, ...own];
}

function draw() {
  const plot = new FormData(form).get("plot");
  const hasAxes = plot === "regions" || plot === "fit";
  x.parentElement.hidden = !hasAxes;
  y.parentElement.hidden = plot !== "regions" || model.value.features.length < 2;
  const query = {
    x: hasAxes && x.value,
    y: !y.parentElement.hidden && y.value,
    loss: costs.loss,
    distribution: hasAxes && session.value.distribution,
  };
  const { ref } = model.value;
  step.run(async (api) => {
    const path = `/v1/models/${ref}/plots/${plot}`;
    showPicture(image, await api.send({ path, query, saveAs: `${plot}.svg` }));
    image.alt = `${title(plot)} of ${ref}`;
  });
}

model.watch((shown) => {
  const plots = shown ? plotsFor(shown) : [];
  step.reset(plots.length);
  if (!plots.length) return;
  byId("plots").replaceChildren(
    ...plots.map((value, at) =>
      element(
        "label",
        {},
        element("input", { type: "radio", name: "plot", value, checked: !at }),
        title(value),
      ),
    ),
  );
  for (const menu of [x, y])
    menu.replaceChildren(new Option("automatic", ""), ...options(shown.features));
  costs.reset(hasOneClass(shown.task) ? shown.classes : null, shown.loss);
  draw();
});

session.watch(() => (image.hidden = true));
form.onchange = () => form.reportValidity() && draw();
onSubmit(form, draw);
