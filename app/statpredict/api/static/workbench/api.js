// Talking to the server. A request is {method, path, query, json} or {method, path, query, file}.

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

/** The headers that describe a request's body. A file goes by its extension. */
export function contentHeadersOf({ file, charset }) {
  if (!file) return { "Content-Type": "application/json" };
  const [, extension, packed] = file.name.toLowerCase().match(/(?:\.(\w+?))??(\.gz)?$/);
  const csv = charset ? `text/csv; charset=${charset}` : "text/csv";
  return {
    "Content-Type": MEDIA_TYPES.get(extension) ?? csv,
    ...(packed && { "Content-Encoding": "gzip" }),
  };
}

/** The reply's JSON, or its picture. A refusal is thrown in the server's words. */
export async function send(request, signal) {
  const key = currentKey();
  const body = request.file ?? JSON.stringify(request.json);
  const headers = {
    ...(body && contentHeadersOf(request)),
    ...(key && { Authorization: `Bearer ${key}` }),
    ...request.headers,
  };
  const response = await fetch(urlOf(request), {
    method: request.method,
    headers,
    body,
    signal,
  }).catch((cause) => {
    const orFile = request.file ? ", or the file has changed since you chose it" : "";
    throw new Error(`The server cannot be reached${orFile}.`, { cause });
  });
  const isJson = response.headers.get("Content-Type")?.includes("json");
  const reply = await (isJson && response.status !== 204 ? response.json() : response.blob());
  if (response.ok) return reply;
  const detail = reply.detail ?? `The server answered ${response.status} ${response.statusText}.`;
  const needsKey = response.status === 401 || (response.status === 403 && key);
  if (needsKey && (key !== currentKey() || (await askForKey(detail)))) return send(request, signal);
  throw new Error(detail);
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

/** Runs a request as a job. `report` gets its progress, and a function that cancels it. */
export async function runJob(request, signal, report) {
  let job = await send({ ...request, headers: { Prefer: "respond-async" } }, signal);
  const path = `/v1/jobs/${job.id}`;
  let cancelled = false;
  while (job.status === "queued" || job.status === "running") {
    report(job.progress, () => (cancelled = true));
    await new Promise((resolve) => setTimeout(resolve, POLL_MILLISECONDS));
    job = await send({ method: cancelled ? "DELETE" : "GET", path }, signal);
  }
  if (job.result) return job.result;
  throw new Error(job.status === "cancelled" ? "Cancelled." : job.error.detail);
}
