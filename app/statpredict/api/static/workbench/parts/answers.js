// Showing a prediction: of one row, or of a whole file.

import { hasOneClass, tasks } from "../core/catalog.js";
import { bar, cells, element, headings, hint, items, paragraph, strong } from "../core/dom.js";
import { rowsOf } from "./csv.js";
import { brief, count, inUnit, percent } from "./numbers.js";
import { listed, targetOf, unitOf } from "./words.js";

const MOST_BARS = 8;
const PREVIEW_ROWS = 8;

const notes = (texts) => element("ul", { className: "notes" }, items(texts.filter(Boolean)));
const featuresOf = (flagged) => listed(flagged.map((cell) => cell.at(-1)));

/** The elements that show the reply to a request for one row. */
export function answer(reply, asked, { model, session }) {
  const {
    prediction: [predicted],
    interval,
    sets,
    risk,
    imputed,
    unusual,
  } = reply;
  const quantity = (value) => inUnit(value, unitOf(session, session.target));
  const isNumber = tasks.get(model.task).shape.numeric;
  const text = isNumber ? quantity(predicted) : [predicted].flat().join(" > ");
  const shares = hasOneClass(model.task) ? likeliestFirst(reply) : [];
  const bars = shares
    .filter(({ label }, place) => place < MOST_BARS || label === predicted)
    .map(({ label, share }) =>
      bar({
        name: `${label}`,
        text: percent(share),
        value: share,
        tone: label === predicted ? "" : "muted",
      }),
    );
  const coverage = `${100 * asked.level}%`;
  const facts = [
    interval && `${coverage} interval: ${interval[0].map(quantity).join(" to ")}.`,
    sets && `${coverage} set: ${sets[0].join(", ") || "empty"}.`,
    risk && `Expected cost: ${brief(risk.flat()[0])}.`,
  ];
  return [
    paragraph(
      `${targetOf(session)}: `,
      element("span", { className: "answer" }, text),
      " ",
      hint(`by ${reply.model}`),
    ),
    bars.length && element("dl", { ariaLabel: "Probabilities" }, bars),
    facts.some(Boolean) && paragraph(facts.filter(Boolean).join(" ")),
    notes([
      risk && decidedByCosts(shares, predicted),
      unusual.length &&
        `Unlike anything in the samples: ${featuresOf(unusual)}. Take the answer with care.`,
      imputed.length && `Filled in: ${featuresOf(imputed)}.`,
    ]),
  ];
}

const likeliestFirst = ({ classes, probabilities: [shares] }) =>
  classes.map((label, at) => ({ label, share: shares[at] })).sort((a, b) => b.share - a.share);

function decidedByCosts([likeliest, ...others], predicted) {
  const own = others.find(({ label }) => label === predicted);
  return (
    own?.share < likeliest?.share &&
    `The costs decided this: “${likeliest.label}” is likelier, but answering “${predicted}” risks less.`
  );
}

/** The elements that show a CSV reply: what is in it, its first rows, and a link to save it. */
export function scoredFile(blob, text, { file, saveAs }, model) {
  const rows = rowsOf(text);
  const header = rows.next().value;
  const first = [];
  const tally = { prediction: 0, imputed: 0, unusual: 0 };
  const places = Object.keys(tally).map((name) => [name, header.lastIndexOf(name)]);
  for (const row of rows) {
    if (first.length < PREVIEW_ROWS) first.push(row);
    for (const [name, place] of places) if (row[place]) tally[name]++;
  }
  const answerAt = header.lastIndexOf("prediction");
  const isRounded = (cell, place) => place >= answerAt && /^-?\d+\.\d{5}/.test(cell);
  const short = (cell, place) => (isRounded(cell, place) ? brief(Number(cell), 4) : cell);
  const lines = [headings(header), ...first.map((row) => cells(row.map(short)))];
  for (const line of lines) line.children[answerAt].className = "pinned";
  // Excel reads a CSV file as UTF-8 only if it starts with a byte-order mark.
  const marked = new Blob(["\ufeff", blob], { type: blob.type });
  const link = { className: "button primary", href: URL.createObjectURL(marked), download: saveAs };
  return [
    element(
      "div",
      { className: "toolbar" },
      paragraph(
        strong(count(tally.prediction, "prediction")),
        ` for ${file.name} `,
        hint(`by ${model.ref}`),
      ),
      element("a", link, "Download CSV"),
    ),
    element(
      "div",
      { className: "preview", tabIndex: 0 },
      element("table", { ariaLabel: "The first rows" }, lines),
    ),
    notes([
      tally.unusual &&
        `Values unlike the samples, in ${count(tally.unusual, "row")}: see the column “unusual”.`,
      tally.imputed &&
        `Missing values were filled in, in ${count(tally.imputed, "row")}: see the column “imputed”.`,
    ]),
  ];
}
