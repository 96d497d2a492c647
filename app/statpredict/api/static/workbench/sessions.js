// Creating, listing and opening sessions, for the three sources of data.

import { list, send } from "./api.js";
import { byId, onSubmit } from "./dom.js";
import { session } from "./state.js";
import { Step } from "./step.js";
import { count } from "./words.js";

export const step = new Step("data");
const form = byId("saved");
const LISTING = { path: "/v1/sessions" };
const distributions = new Map();
let names = new Set();

/** A valid name like `wish` that no known session has. */
export function freeName(wish) {
  const plain = wish
    .normalize("NFKD")
    .replace(/\p{M}/gu, "")
    .replace(/[^A-Za-z0-9._]+/g, "-");
  const stem = plain.replace(/^[-._]+|-+$/g, "").slice(0, 56) || "data";
  let name = stem;
  for (let copy = 2; names.has(name); copy++) name = `${stem}-${copy}`;
  return name;
}

/** Creates a session, posts `samples` (a request without its path) to it, and opens it. */
export async function create(api, definition, samples, distribution) {
  const { name } = await api.send({ method: "POST", path: "/v1/sessions", json: definition });
  const path = `/v1/sessions/${name}`;
  let added;
  try {
    added = await api.send({ ...samples, method: "POST", path: `${path}/samples` });
  } catch (error) {
    await send({ method: "DELETE", path }); // Frees the name for the next try.
    throw error;
  }
  names.add(name);
  distributions.set(name, distribution);
  show(await send({ path }));
  return added;
}

export async function refresh(fetchAll = list) {
  const found = await fetchAll(LISTING);
  const label = (one) => `${one.name} (${one.task}, ${count(one.n_samples, "sample")})`;
  names = new Set(found.map((one) => one.name));
  form.elements.session.replaceChildren(
    ...found.map(
      (one) => new Option(label(one), one.name, false, one.name === session.value?.name),
    ),
  );
  byId("no-sessions").hidden = found.length > 0;
  byId("sessions").hidden = !found.length;
}

export async function open(api, name) {
  show(await api.send({ path: `/v1/sessions/${encodeURIComponent(name)}` }));
}

function show(found) {
  history.replaceState(null, "", `#${found.name}`);
  form.elements.session.value = found.name;
  session.set({ ...found, distribution: distributions.get(found.name) });
}

onSubmit(form, () => step.run((api) => open(api, form.elements.session.value)));
