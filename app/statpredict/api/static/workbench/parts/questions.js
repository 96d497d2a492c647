// The studies that the page offers.
//
// Each has the `fields` of the Studies step that it needs, the `body` of its request, and what it
// `finds` in a result: a verdict and reasons, either of which may be absent.

import { brief, number } from "./numbers.js";
import { listed, modelName } from "./words.js";

const VERDICTS = {
  more_data: "More data should help.",
  other_model: "Another model should help.",
  better_features: "It will take better features.",
  unclear: "The samples give no clear answer.",
  steady: "Nothing has changed.",
  drifted: "The rows have drifted.",
  worse: "The model is doing worse.",
};
const LEAST_SIZE = 10;
const MOST_SIZES = 6;
const MOST_NAMED = 3;

const verdictOf = ({ verdict, reasons }) => ({ verdict: VERDICTS[verdict], reasons });

/** Doublings. A distribution has samples to spare; a session must keep some to score on. */
function sizesFor({ n_samples, distribution }) {
  const most = distribution ? 4 * n_samples : Math.floor(0.8 * n_samples);
  const sizes = Array.from({ length: MOST_SIZES }, (_, halvings) =>
    Math.round(most / 2 ** halvings),
  );
  return sizes.filter((size) => size >= Math.min(LEAST_SIZE, most)).reverse();
}

function curveInWords({ model, sizes, expected_loss: expected, empirical_loss: training }) {
  const at = (place) => `${number(expected.at(place))} with ${brief(sizes.at(place))}`;
  return `${modelName(model)}: the loss on new samples goes from ${at(0)} training samples to ${at(-1)}, where the training loss is ${number(training.at(-1))}.`;
}

function termsInWords({ model, noise, bias, variance_effect: variance }) {
  const parts =
    noise === null
      ? `bias and noise ${number(bias)}`
      : `noise ${number(noise)}, bias ${number(bias)}`;
  const advice =
    variance > bias
      ? " Variance outweighs bias, so more data should help, and a simpler model may."
      : noise !== null && bias > noise / 10
        ? " Bias outweighs variance, so a more flexible model should help."
        : "";
  return `${modelName(model)}: ${parts} and variance ${number(variance)}.${advice}`;
}

export const QUESTIONS = {
  diagnose: {
    title: "Diagnose",
    about: "Would more data, another model or better features help most?",
    needsSingleAnswers: true,
    fields: [],
    body: ({ model }) => ({ ref: model.ref }),
    finds: verdictOf,
  },
  "learning-curve": {
    title: "Learning curve",
    about: "Would more data help? It does for as long as the loss on new samples is falling.",
    fields: ["rivals", "repeats"],
    repeats: 20,
    body: ({ session, models, repeats }) => ({
      session: session.name,
      models,
      sizes: sizesFor(session),
      repeats,
    }),
    finds: ({ curves }) => ({ reasons: curves.map(curveInWords) }),
  },
  "bias-variance": {
    title: "Bias and variance",
    about: "Is the model too rigid (bias), or does it change too much with its samples (variance)?",
    needsSingleAnswers: true,
    fields: ["rivals", "repeats"],
    repeats: 50,
    body: ({ session, models, repeats }) => ({ session: session.name, models, repeats }),
    finds: ({ results }) => ({ reasons: results.map(termsInWords) }),
  },
  importance: {
    title: "Importance",
    about: "Which columns matter? Each is shuffled in turn, to see how much the loss rises.",
    fields: [],
    body: ({ model }) => ({ ref: model.ref }),
    finds({ features }) {
      const clear = features.filter((one) => one.importance > 2 * one.standard_error);
      const names = listed(clear.slice(0, MOST_NAMED).map(({ name }) => name));
      return { verdict: names ? `It relies most on ${names}.` : "No one column clearly matters." };
    },
  },
  monitor: {
    title: "Monitor",
    about:
      "Are new rows still like the samples, and is the model still as good? Without a file, this looks at the samples that the session has had since the fit.",
    fields: ["new-rows"],
    body: ({ model }) => ({ ref: model.ref }),
    finds: verdictOf,
  },
};
