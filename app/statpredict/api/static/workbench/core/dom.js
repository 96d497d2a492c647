// Building the page. Text always goes in as text, never as markup.

export const byId = (id) => document.getElementById(id);
export const copyOf = (template) => byId(template).content.cloneNode(true);

/** Replaces the children, leaving out those that are false, null or empty. */
export function fill(parent, ...children) {
  parent.replaceChildren(...children.flat().filter(Boolean));
  return parent;
}

export const element = (tag, properties = {}, ...children) =>
  fill(Object.assign(document.createElement(tag), properties), ...children);

export const strong = (text) => element("strong", {}, text);
export const hint = (...parts) => element("span", { className: "hint" }, ...parts);
export const badge = (text, tone = "") => element("span", { className: `badge ${tone}` }, text);
export const paragraph = (...parts) => element("p", {}, ...parts);
export const options = (texts) => texts.map((text) => new Option(text, text));
export const items = (texts) => texts.map((text) => element("li", {}, text));

export const button = (text, onclick, properties) =>
  element("button", { type: "button", onclick, ...properties }, text);

export const radio = (name, value, title, properties) =>
  element("label", {}, element("input", { type: "radio", name, value, ...properties }), title);

export const headings = (texts) =>
  element("tr", {}, ...texts.map((text) => element("th", { scope: "col" }, text)));

export const cells = (contents) =>
  element("tr", {}, ...contents.map((content) => element("td", {}, content)));

export function onSubmit(form, handle) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    handle();
  });
}

/** A row of a bar chart. A line from `low` to `high` shows where the value may lie. */
export function bar({ name, note, text, value = 0, low = 0, high = 0, tone = "" }, full = 1) {
  const term = element("dt", {}, name, " ", note && hint(note));
  const row = element("div", { className: `bar ${tone}` }, term, element("dd", {}, text));
  row.classList.toggle("overflowing", value > full);
  for (const [property, length] of Object.entries({ value, low, high }))
    row.style.setProperty(`--${property}`, `${(100 * length) / full}%`);
  return row;
}

/** Whether pictures should be laid out for a phone. */
export const phone = matchMedia("(max-width: 34rem)");

/** Shows a picture, or with no blob hides it. */
export function showPicture(image, blob) {
  URL.revokeObjectURL(image.src);
  if (blob) image.src = URL.createObjectURL(blob);
  image.hidden = !blob;
}
