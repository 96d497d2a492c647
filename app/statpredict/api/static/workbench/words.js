// Numbers, models and losses in words.

import { families } from "./catalog.js";

const LOSSES = {
  zero_one: "error rate",
  squared: "mean squared error",
  kendall: "Kendall loss",
  hamming: "Hamming loss",
};

export function number(value, digits = 3) {
  const size = Math.abs(value);
  if (size === 0) return "0";
  if (size < 1e-4 || size >= 1e12) return value.toExponential(digits - 1);
  return size < 10 ** digits - 0.5
    ? value.toPrecision(digits)
    : Math.round(value).toLocaleString("en");
}

export const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
export const percent = (share) => `${(100 * share).toFixed(1)}%`;
export const lossName = (loss) => LOSSES[loss.kind] ?? "mean cost";

export function modelName({ kind, degree, l1, k, max_depth, covariance }) {
  const details = [
    degree > 1 && `degree ${degree}`,
    l1 && "lasso",
    k && `k = ${k}`,
    max_depth && `depth ≤ ${max_depth}`,
    covariance && `${covariance} covariance`,
  ];
  return [families.get(kind)?.title ?? kind, ...details].filter(Boolean).join(", ");
}

export function validated({ validation_loss: loss, validation_interval: interval }) {
  if (loss === null) return "not validated";
  return number(loss) + (interval ? ` (${number(interval[0])} to ${number(interval[1])})` : "");
}

export function heldOut({ validation, validation_interval: interval }) {
  const { scheme, by, group } = validation ?? {};
  const samples = { group: `on new values of ${by}`, time: "on later samples" }[scheme];
  return [samples ?? "on held-out samples", group && `of new ${group}`, interval && "(95% interval)"]
    .filter(Boolean)
    .join(" ");
}
