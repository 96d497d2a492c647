// What would help most: more data, another model or better features.

import { byId, items, onSubmit, showPicture } from "./dom.js";
import { fit } from "./fit.js";
import { diagnosis, session } from "./state.js";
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
  return { method: "POST", path: "/v1/studies/diagnose", json: { session: session.value.name } };
}

session.watch(() => {
  step.reset(true);
  step.preview(diagnosing());
});

diagnosis.watch((found) => {
  byId("diagnosis").hidden = !found;
  byId("study").hidden = true;
  if (!found) return;
  const { model, loss } = found.best;
  byId("verdict").textContent = VERDICTS[found.verdict];
  byId("reasons").replaceChildren(...items(found.reasons));
  byId("best-model").textContent = `Best found: ${modelName(model)}, with a loss of ${number(loss)}.`;
  byId("fit-best").onclick = () => fit(model);
});

onSubmit(byId("diagnose").querySelector("form"), () => {
  if (step.busy) return;
  step.run(async (api) => {
    diagnosis.set(await api.job(diagnosing()));
    const path = `/v1/studies/${diagnosis.value.id}/plot`;
    showPicture(byId("study"), await api.send({ path, saveAs: "diagnosis.svg" }));
  });
});
