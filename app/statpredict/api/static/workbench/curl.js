// A request as a command for a POSIX shell.

import { contentHeadersOf, urlOf } from "./api.js";
import { currentKey } from "./key.js";

const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

function bodyOf({ file, json, pipedFrom }) {
  if (pipedFrom) return "--data-binary @-";
  if (file) return `--data-binary ${quoted(`@${file.name}`)}`;
  return json && `-d ${quoted(JSON.stringify(json))}`;
}

/** `pipedFrom` is the request whose reply is this one's body; `saveAs` names a file for the reply. */
export function curl(request) {
  const { method, pipedFrom, saveAs } = request;
  const body = bodyOf(request);
  const headers = body ? Object.entries(contentHeadersOf(request)) : [];
  const command = [
    method ? `curl -X ${method}` : "curl",
    quoted(urlOf(request)),
    currentKey() && '-H "Authorization: Bearer $STATPREDICT_API_KEY"',
    ...headers.map(([name, value]) => `-H ${quoted(`${name}: ${value}`)}`),
    body,
    saveAs && `-o ${quoted(saveAs)}`,
  ]
    .filter(Boolean)
    .join(" \\\n  ");
  return pipedFrom ? `${curl(pipedFrom)} |\n${command}` : command;
}
