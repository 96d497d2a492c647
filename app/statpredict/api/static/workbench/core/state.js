// The one source of truth: what the address names, as the server has it now.
//
// The address is `#session@version`, `#session` for its newest version, or bare while new data is
// being chosen. A step never tells another what it did: it changes the server or the address, and
// `refresh` draws whatever that changed.

import { list, send } from "./api.js";
import { loadCatalog } from "./catalog.js";

export const ALIAS = "production";

const NOTHING = {
  /** Every session, while none is open. */
  sessions: [],
  session: null,
  /** The session's versions, oldest first, and the moves of its alias, newest first. */
  versions: [],
  moves: [],
  /** The version on show. */
  model: null,
  /** The job of a fit that is under way. */
  fitting: null,
  /** Why the address cannot be shown. */
  error: null,
};

export let state = NOTHING;

const page = document.querySelector("main");
const watchers = [];
let loading = new AbortController();

/** Calls `draw` whenever what `select` picks from the state has changed. */
export function watch(select, draw) {
  watchers.push({ select, draw, drawn: null });
}

/** Calls `draw` with each new version on show, or with null. */
export const watchModel = (draw) =>
  watch(
    ({ model }) => [model?.ref, model?.created_at],
    ({ model }) => draw(model),
  );

/** Shows a session, a version such as `loans@2`, or with "" the choice of data. */
export function go(ref) {
  if (ref !== location.hash.slice(1)) history.pushState(null, "", ref ? `#${ref}` : ".");
  return refresh();
}

export async function refresh() {
  loading.abort();
  const { signal } = (loading = new AbortController());
  const ref = location.hash.slice(1).replace("%40", "@");
  page.ariaBusy = "true";
  const loaded = await load(ref, signal).catch((error) => {
    const isOpen = ref === (state.model?.ref ?? state.session?.name);
    // An outage must not wipe what has been typed.
    return { ...(isOpen && error.status !== 404 && state), error: error.message };
  });
  if (signal.aborted) return;
  state = { ...NOTHING, ...loaded };
  if (state.model) history.replaceState(null, "", `#${state.model.ref}`);
  for (const watcher of watchers) {
    const selected = JSON.stringify([watcher.select(state)]);
    if (selected !== watcher.drawn) watcher.draw(state);
    watcher.drawn = selected;
  }
  page.ariaBusy = "false";
}

async function load(ref, signal) {
  await loadCatalog();
  if (!ref) return { sessions: await list({ path: "/v1/sessions" }, signal) };
  const [name, version = "latest"] = ref.split("@").map(encodeURIComponent);
  // The job comes first, so that a fit which ends meanwhile is among the versions.
  const fitting = await fitUnderWay(name, signal);
  const [session, versions] = await Promise.all([
    send({ path: `/v1/sessions/${name}` }, signal),
    list({ path: "/v1/models", query: { name } }, signal),
  ]);
  const isPromoted = versions.some(({ aliases }) => aliases.includes(ALIAS));
  const history = { path: `/v1/models/${name}/aliases/${ALIAS}/history` };
  const found = {
    session,
    versions,
    fitting,
    moves: isPromoted ? await list(history, signal) : [],
  };
  if (version === "latest" && !versions.length) return found;
  try {
    return { ...found, model: await send({ path: `/v1/models/${name}@${version}` }, signal) };
  } catch (error) {
    if (error.status !== 404) throw error;
    return { ...found, error: error.message };
  }
}

async function fitUnderWay(name, signal) {
  for (const status of ["queued", "running"]) {
    const jobs = await list({ path: "/v1/jobs", query: { status } }, signal);
    const job = jobs.find(({ request }) => request === `POST /v1/sessions/${name}/fit`);
    if (job) return job;
  }
  return null;
}
