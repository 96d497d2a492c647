// Building the page. Text always goes in as text, never as markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

export const hint = (text) => element("span", { className: "hint" }, text);
export const options = (texts) => texts.map((text) => new Option(text, text));
export const items = (texts) => texts.map((text) => element("li", {}, text));

export function onSubmit(form, handle) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    handle();
  });
}

/** A row of a bar chart. `low` and `high` are shares of the full width. */
export function bar({ name, note, text, low, high = low, tone = "" }) {
  const term = element("dt", {}, name, " ", note && hint(note));
  const row = element("div", { className: `bar ${tone}` }, term, element("dd", {}, text));
  row.style.setProperty("--low", `${100 * low}%`);
  row.style.setProperty("--high", `${100 * high}%`);
  return row;
}

export function showPicture(image, blob) {
  URL.revokeObjectURL(image.src);
  image.src = URL.createObjectURL(blob);
  image.hidden = false;
}
