// What would help most: more data, another model or better features.

import { hasSingleAnswers } from "./catalog.js";
import { byId, items, onSubmit, showPicture } from "./dom.js";
import { choose, fit } from "./fit.js";
import { choice, diagnosis, session } from "./state.js";
import { Step } from "./step.js";
import { modelName, number } from "./words.js";

const step = new Step("diagnose");
const VERDICTS = {
  more_data: "More data should help.",
  other_model: "Another model should help.",
  better_features: "It will take better features.",
  unclear: "The samples give no clear answer.",
};

function diagnosing() {
  const json = { session: session.value.name, model: choice.value };
  return { method: "POST", path: "/v1/studies/diagnose", json };
}

const applies = () => hasSingleAnswers(session.value.task);

function preview() {
  if (applies() && !step.busy) step.preview(diagnosing());
}

session.watch(() => {
  step.reset(applies());
  preview();
});
choice.watch(preview);

diagnosis.watch((found) => {
  byId("diagnosis").hidden = !found;
  byId("study").hidden = true;
  if (!found) return;
  const { best, current } = found;
  const only = best.features ? `, on ${best.features.join(", ")} alone` : "";
  byId("verdict").textContent = VERDICTS[found.verdict];
  byId("reasons").replaceChildren(...items(found.reasons));
  byId("best-model").textContent =
    `Best found: ${modelName(best.model)}${only}, with a loss of ${number(best.loss)}.`;
  // A model on chosen features needs a session that ignores the others.
  byId("fit-best").hidden = Boolean(best.features) || best.loss === current.loss;
  byId("fit-best").onclick = () => {
    choose(best.model);
    fit();
  };
  byId("diagnosed").textContent = `Diagnosed: ${modelName(current.model)}`;
});

onSubmit(byId("diagnose").querySelector("form"), () => {
  if (step.busy) return;
  step.run(async (api) => {
    diagnosis.set(await api.job(diagnosing()));
    const path = `/v1/studies/${diagnosis.value.id}/plot`;
    showPicture(byId("study"), await api.send({ path, saveAs: "diagnosis.svg" }));
  });
});
