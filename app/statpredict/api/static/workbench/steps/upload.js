// Data from a file. The server reads it; the page only shows what the server found.

import { hasOneClass, tasks } from "../core/catalog.js";
import { byId, element, fill, hint, items, onSubmit, options } from "../core/dom.js";
import { Costs } from "../parts/costs.js";
import { guessTarget, looksLikeId } from "../parts/guesses.js";
import { inPageWords } from "../parts/mentions.js";
import { count } from "../parts/numbers.js";
import { Picker } from "../parts/picker.js";
import { create, nameIn, preview, samplesPath, step } from "./creating.js";

const form = byId("upload");
const { group, session: name, target, task, time } = form.elements;
const costs = new Costs(form, "Some mistakes cost more than others", fetchClasses);
export const picker = new Picker(byId("upload-file"), "Drop a file here, or choose one", describe);

/** What the form was built for: {file, table, rows}. */
let read = null;

function describe() {
  byId("table").hidden = true;
  step.curl("describe this file", picker.describing());
  step.run(async (api) => {
    const table = await api.send(picker.describing());
    picker.describe(`${count(table.n_rows, "row")}, ${count(table.columns.length, "column")}`);
    const notes = table.notes.map(inPageWords);
    fill(byId("reading-notes"), items(notes));
    step.showControlsIn(notes.join(" "));
    // Another decimal mark leaves the columns as they were, and so the choices among them.
    const isSame =
      read?.file === picker.file && JSON.stringify(read.table) === JSON.stringify(table);
    if (!isSame) build(table);
    byId("table").hidden = false;
    show();
  });
}

function build(table) {
  read = { file: picker.file, table, rows: table.columns.map((one) => featureRow(one, table)) };
  const ofRows = [...tasks.values()].filter(({ shape }) => !shape.chained);
  fill(task, options(ofRows.map((one) => one.name)));
  fill(target, options(table.columns.map((column) => column.name)));
  target.value = guessTarget(table).name;
  name.value = "";
  takeTarget();
}

function featureRow(column, table) {
  const used = element("input", { type: "checkbox", checked: !looksLikeId(column, table) });
  const types =
    column.type === "categorical" ? ["automatic", "category", "free text"] : ["number", "category"];
  const type = element("select", { ariaLabel: `Type of ${column.name}` }, options(types));
  const missing = column.n_missing ? `, ${column.n_missing.toLocaleString("en")} missing` : "";
  const facts = `${count(column.n_distinct, "value")}${missing}: ${column.examples.join(", ")}`;
  const words = element("span", {}, element("b", {}, column.name), hint(facts));
  const item = element("li", {}, element("label", {}, used, words), type);
  return { name: column.name, used, type, item };
}

const features = () => read.rows.filter((row) => row.name !== target.value);
const namesOf = (rows) => rows.map((row) => row.name);

function takeTarget() {
  task.value = read.table.columns[target.selectedIndex].task;
  fill(
    byId("columns"),
    features().map((row) => row.item),
  );
  for (const menu of [group, time]) fill(menu, options(["guess", "none", ...namesOf(features())]));
  takeTask();
}

function takeTask() {
  costs.reset(hasOneClass(task.value) ? [] : null);
}

function fetchClasses() {
  step.run(async (api) => {
    const asked = target.value;
    const { classes } = await api.send(picker.describing(asked));
    if (asked === target.value) costs.fill(classes);
    show();
  });
}

/** The API guesses a role that is absent, and takes null for none. */
const roleIn = ({ selectedIndex: at, value }) => (at === 0 ? undefined : at === 1 ? null : value);

function plan() {
  const used = features().filter((row) => row.used.checked);
  const typed = (type) => namesOf(used.filter((row) => row.type.value === type));
  const definition = {
    name: nameIn(form, picker.file.name.replace(/\.\w+(\.gz)?$/, "")),
    task: task.value,
    target: target.value,
    loss: costs.loss,
    ignore: namesOf(features().filter((row) => !row.used.checked)),
    categorical: typed("category"),
    text: typed("free text"),
    group: roleIn(group),
    time: roleIn(time),
  };
  return {
    definition,
    samples: picker.posting(samplesPath(definition.name), { target: target.value }),
  };
}

export function show() {
  if (!byId("table").hidden) preview(plan());
  else if (!picker.file) step.curl();
}

target.onchange = takeTarget;
task.onchange = takeTask;
form.oninput = form.onchange = show;
onSubmit(form, () => {
  if (step.busy || byId("table").hidden) return;
  if (!features().some((row) => row.used.checked))
    return step.complain("Tick at least one column to predict from.");
  step.run((api) => create(api, plan())).then(() => form.checkVisibility() && show());
});
