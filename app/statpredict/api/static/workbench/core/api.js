// Talking to the server.
//
// A request is {method, path, query, headers} with a body of `json`, or of a `file` and its
// `charset`. `report` is told {doing, share, cancel} while a file is sent or a job runs.

import { askForKey, currentKey } from "./key.js";

const POLL_MILLISECONDS = 200;
const MEDIA_TYPES = new Map([
  ["xlsx", "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"],
  ["parquet", "application/vnd.apache.parquet"],
]);

export function urlOf({ path, query = {} }) {
  // Relative to the page, which a proxy may serve under a path.
  const url = new URL(`.${path}`, document.baseURI);
  for (const [name, value] of Object.entries(query)) {
    if (value)
      url.searchParams.set(name, typeof value === "object" ? JSON.stringify(value) : value);
  }
  return url.href;
}

/** All but the key. A file's type goes by its extension. */
export function headersOf({ file, charset, json, headers }) {
  if (!file) return { ...(json && { "Content-Type": "application/json" }), ...headers };
  const [, extension, packed] = file.name.toLowerCase().match(/(?:\.(\w+?))??(\.gz)?$/);
  const csv = charset ? `text/csv; charset=${charset}` : "text/csv";
  return {
    "Content-Type": MEDIA_TYPES.get(extension) ?? csv,
    ...(packed && { "Content-Encoding": "gzip" }),
    ...headers,
  };
}

/** The reply's JSON, or else its blob. A refusal is thrown with its `status`. */
export async function send(request, signal, report) {
  const key = currentKey();
  const { status, response } = await exchange(request, key, signal, report);
  const isJson = response.size && response.type.includes("json");
  const reply = isJson ? JSON.parse(await response.text()) : response;
  if (status < 300) return reply;
  const detail = reply.detail ?? `The server answered ${status}.`;
  const needsKey = status === 401 || (status === 403 && key);
  const reason = key ? detail : "This server needs a key.";
  if (needsKey && (key !== currentKey() || (await askForKey(reason))))
    return send(request, signal, report);
  throw Object.assign(new Error(needsKey ? reason : detail), { status });
}

/** By XMLHttpRequest, since `fetch` cannot tell how far an upload has got. */
function exchange(request, key, signal, report) {
  const { method = "GET", file, json } = request;
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const http = new XMLHttpRequest();
    const cancel = () => http.abort();
    http.open(method, urlOf(request));
    http.responseType = "blob";
    const headers = { ...headersOf(request), ...(key && { Authorization: `Bearer ${key}` }) };
    for (const header of Object.entries(headers)) http.setRequestHeader(...header);
    if (file && report) {
      report({ doing: `Sending ${file.name}`, cancel });
      http.upload.onprogress = ({ loaded, total }) =>
        loaded < total
          ? report({ doing: `Sending ${file.name}`, share: loaded / total, cancel })
          : report({ doing: `Reading ${file.name}`, cancel });
    }
    const orFile = file ? ", or the file has changed since you chose it" : "";
    http.onload = () => resolve(http);
    http.onerror = () => reject(new Error(`The server cannot be reached${orFile}.`));
    http.onabort = () => reject(new Error("Cancelled."));
    http.onloadend = () => signal?.removeEventListener("abort", cancel);
    signal?.addEventListener("abort", cancel);
    http.send(file ?? JSON.stringify(json));
  });
}

/** Every item of a paged list. */
export async function list(request, signal) {
  const found = [];
  let cursor;
  do {
    const page = await send({ ...request, query: { ...request.query, cursor } }, signal);
    found.push(...page.items);
    cursor = page.next;
  } while (cursor);
  return found;
}

/** Runs a request as a job, and gives its result. */
export async function runJob(request, signal, report) {
  const job = await send({ ...request, headers: { Prefer: "respond-async" } }, signal, report);
  return followJob(job, signal, report);
}

export async function followJob(job, signal, report) {
  const path = `/v1/jobs/${job.id}`;
  let cancelled = false;
  while (job.status === "queued" || job.status === "running") {
    const doing = job.status === "queued" ? "Waiting its turn" : "Working";
    report({ doing, share: job.progress, cancel: () => (cancelled = true) });
    await new Promise((resolve) => setTimeout(resolve, POLL_MILLISECONDS));
    job = await send({ method: cancelled ? "DELETE" : "GET", path }, signal);
  }
  if (job.result) return job.result;
  throw new Error(job.status === "cancelled" ? "Cancelled." : job.error.detail);
}
