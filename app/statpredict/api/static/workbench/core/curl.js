// Requests as commands for a POSIX shell.
//
// Besides what `send` takes, a request may have `saveAs`, a file for its reply; `pipedFrom`, the
// request whose reply is its body; and `idFrom`, a saved reply whose id stands for ID in its path.

import { headersOf, urlOf } from "./api.js";
import { currentKey } from "./key.js";

const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

/** The first refusal stops the rest. */
export const commands = (requests) => requests.map(curl).join(" &&\n");

function curl(request) {
  const { method, pipedFrom, saveAs } = request;
  // `--fail` writes nothing on a refusal, so an error is never saved as a picture or a table.
  const failing = saveAs ? "--fail" : "--fail-with-body";
  const command = [
    `curl -sS ${failing}${method ? ` -X ${method}` : ""}`,
    addressOf(request),
    currentKey() && '-H "Authorization: Bearer $STATPREDICT_API_KEY"',
    ...Object.entries(headersOf(request)).map((header) => `-H ${quoted(header.join(": "))}`),
    bodyOf(request),
    saveAs && `-o ${quoted(`./${saveAs}`)}`,
  ]
    .filter(Boolean)
    .join(" \\\n  ");
  return pipedFrom ? `${curl(pipedFrom)} |\n${command}` : command;
}

function addressOf(request) {
  const address = quoted(urlOf(request));
  const { idFrom } = request;
  // A study's reply opens with {"id":"…", so the id is its fourth part between double quotes.
  return idFrom ? address.replace("/ID/", `/'$(cut -d'"' -f4 ${idFrom})'/`) : address;
}

function bodyOf({ file, json, pipedFrom }) {
  if (pipedFrom) return "--data-binary @-";
  if (file) return `--data-binary ${quoted(`@${file.name}`)}`;
  return json && `-d ${quoted(JSON.stringify(json))}`;
}
