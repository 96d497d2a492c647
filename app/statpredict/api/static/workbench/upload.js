// Data from a file. The server reads it; the page only shows what the server found.

import { hasOneClass, loadCatalog, tasks } from "./catalog.js";
import { Costs } from "./costs.js";
import { byId, element, hint, onSubmit, options } from "./dom.js";
import { guessTarget, looksLikeId } from "./guesses.js";
import { create, freeName, step } from "./sessions.js";
import { count } from "./words.js";

const form = byId("upload");
const { charset, decimal, session: name, sheet, target, task } = form.elements;
const costs = new Costs(form, "Some mistakes cost more than others", fetchClasses);
let file, table, rows;

export function choose(chosen) {
  file = chosen;
  byId("file-name").textContent = file.name;
  byId("file-size").textContent = byId("file-notes").textContent = "";
  byId("table").hidden = true;
  step.run(async (api) => {
    table = await api.send(describing());
    await loadCatalog();
    const ofRows = [...tasks.values()].filter(({ shape }) => !shape.chained);
    task.replaceChildren(...options(ofRows.map((one) => one.name)));
    rows = table.columns.map(featureRow);
    byId("file-size").textContent =
      `${count(table.n_rows, "row")}, ${count(rows.length, "column")}`;
    target.replaceChildren(...options(table.columns.map((column) => column.name)));
    target.value = guessTarget(table).name;
    suggestName();
    takeTarget();
    byId("table").hidden = false;
  });
}

function describing(options) {
  const query = { ...options, sheet: sheet.value };
  return { method: "POST", path: "/v1/tables/describe", query, file, charset: charset.value };
}

function featureRow(column) {
  const used = element("input", { type: "checkbox", checked: !looksLikeId(column, table) });
  const type = element(
    "select",
    { ariaLabel: `Type of ${column.name}` },
    ...options([column.type === "categorical" ? "text" : "number", "category"]),
  );
  const missing = column.n_missing ? `, ${column.n_missing.toLocaleString("en")} missing` : "";
  const facts = hint(
    `${count(column.n_distinct, "value")}${missing}: ${column.examples.join(", ")}`,
  );
  const label = element(
    "label",
    {},
    used,
    element("span", {}, element("b", {}, column.name), facts),
  );
  return { name: column.name, used, type, item: element("li", {}, label, type) };
}

const features = () => rows.filter((row) => row.name !== target.value);
const featureNames = (test) =>
  features()
    .filter(test)
    .map((row) => row.name);

function suggestName() {
  name.value = freeName(file.name.replace(/\.\w+(\.gz)?$/, ""));
}

function takeTarget() {
  task.value = table.columns[target.selectedIndex].task;
  byId("columns").replaceChildren(...features().map((row) => row.item));
  takeTask();
}

function takeTask() {
  costs.reset(hasOneClass(task.value) ? [] : null);
}

function fetchClasses() {
  step.run(async (api) =>
    costs.fill((await api.send(describing({ target: target.value }))).classes),
  );
}

form.elements.file.onchange = ({ target: input }) => {
  if (input.files.length) choose(input.files[0]);
  input.value = ""; // So that the same file can be chosen again once it is corrected.
};
charset.onchange = sheet.onchange = () => file && choose(file);
target.onchange = takeTarget;
task.onchange = takeTask;

onSubmit(form, () => {
  if (step.busy) return;
  const definition = {
    name: name.value,
    task: task.value,
    loss: costs.loss,
    ignore: featureNames((row) => !row.used.checked),
    categorical: featureNames((row) => row.used.checked && row.type.selectedIndex > 0),
  };
  const query = { target: target.value, decimal: decimal.value, sheet: sheet.value };
  step.run(async (api) => {
    const { notes } = await create(api, definition, { query, file, charset: charset.value });
    byId("file-notes").textContent = notes.join(" ");
    suggestName();
  });
});
