// The first step: which source of data is on show.

import { loadCatalog } from "./catalog.js";
import { byId } from "./dom.js";
import { suggestName } from "./draw.js";
import { open, refresh, step } from "./sessions.js";
import { choose } from "./upload.js";

const { source } = byId("source").elements;

function show(chosen) {
  source.value = chosen;
  for (const { value } of source) byId(value).hidden = value !== chosen;
  step.reset(true);
}

byId("source").onchange = () => {
  show(source.value);
  if (source.value === "draw") suggestName();
  if (source.value === "saved") step.run((api) => refresh(api.list));
};

// A file may land anywhere on the page.
document.ondragover = (event) => event.preventDefault();
document.ondrop = (event) => {
  const [file] = event.dataTransfer.files;
  if (!file) return;
  event.preventDefault();
  show("upload");
  choose(file);
};

/** Opens the session that the address names, if it names one. */
export function start() {
  const name = location.hash.slice(1);
  show(name ? "saved" : "upload");
  step.run(async (api) => {
    await loadCatalog();
    await refresh();
    if (name) await open(api, name);
  });
}
