// Models, losses and validation in words.

import { families } from "../core/catalog.js";
import { brief, inUnit } from "./numbers.js";

const LOSSES = {
  zero_one: "error rate",
  squared: "mean squared error",
  kendall: "share of pairs in the wrong order",
  hamming: "share of wrong positions",
};
const MOST_COSTS = 6;

export const lossName = (loss) => LOSSES[loss.kind] ?? "mean cost";
export const capital = (text) => text[0].toUpperCase() + text.slice(1);
export const listed = (texts) => new Intl.ListFormat("en-GB").format(texts.map(String));
export const targetOf = (session) => session.target ?? "y";

/** The sign that the session's file had on a column's numbers, if any. */
export const unitOf = ({ units }, column) => (Object.hasOwn(units, column) ? units[column] : "");

/** The family, and each option that is not at its default. */
export function modelName({ kind, ...options }) {
  const family = families.get(kind);
  const changed = Object.entries(options).filter(([name, value]) => {
    const usual = family?.options.properties[name]?.default ?? null;
    return value !== usual && (value || usual !== null);
  });
  return [family?.title ?? capital(kind), ...changed.map(optionName)].join(", ");
}

function optionName([name, value]) {
  const words = name.replaceAll("_", " ");
  if (typeof value === "boolean") return value ? words : `no ${words}`;
  if (typeof value === "object") return `own ${words}`;
  return `${words}\u00a0=\u00a0${typeof value === "number" ? brief(value) : value}`;
}

/** What a loss of this size means, as the rest of a sentence about a model. */
export function lossInWords(value, session) {
  const { kind } = session.loss;
  if (kind === "squared") {
    const unit = unitOf(session, session.target);
    const size = inUnit(Math.sqrt(value), unit, 3).replace("%", " percentage points");
    return `typically misses ${targetOf(session)} by about ${size}`;
  }
  if (!LOSSES[kind]) return `costs about ${brief(100 * value, 2)} for every 100 predictions`;
  const of = { kendall: " pairs", hamming: " positions" }[kind] ?? "";
  if (value === 0) return "is never wrong";
  const outOf = 10 ** Math.max(2, Math.ceil(-Math.log10(value)));
  const times = Math.round(value * outOf);
  return `is wrong about ${times === 1 ? "once" : `${times} times`} in ${brief(outOf)}${of}`;
}

/** What each mistake costs. */
export function costsInWords(loss) {
  if (loss.kind === "binary_costs") {
    const { positive, false_negative: miss, false_positive: alarm } = loss;
    return `Missing “${positive}” costs ${brief(miss)}, and a false alarm ${brief(alarm)}.`;
  }
  if (loss.kind === "zero_one") return "Every mistake costs the same.";
  if (loss.kind !== "cost_matrix") return `It is judged by the ${lossName(loss)}.`;
  const { classes, costs } = loss;
  const mistakes = costs.flatMap((row, truth) =>
    row.map((cost, guess) => ({ cost, truth, guess })).filter(({ guess }) => guess !== truth),
  );
  const named = mistakes
    .sort((a, b) => b.cost - a.cost)
    .slice(0, MOST_COSTS)
    .map(
      ({ cost, truth, guess }) =>
        `predicting “${classes[guess]}” for a true “${classes[truth]}” costs ${brief(cost)}`,
    );
  const rest = mistakes.length > MOST_COSTS ? ["no other mistake costs more"] : [];
  return `${capital(listed([...named, ...rest]))}.`;
}

/** The samples that a version was validated on. */
export function heldOut({ validation }) {
  const { scheme, by, group } = validation ?? {};
  if (scheme === "group") return `held-out groups of ${by}`;
  if (scheme !== "time") return "held-out samples";
  return `later samples${by ? ` by ${by}` : ""}${group ? `, of new ${group}` : ""}`;
}
