// The session's versions, and which of them its plain name serves.

import { byId, element, hint } from "./dom.js";
import { model, session } from "./state.js";
import { Step } from "./step.js";
import { count, modelName, validated } from "./words.js";

const step = new Step("versions");
const ALIAS = "production";
/** The version that was in production when the list was drawn. A move holds only if it still is. */
let serving = null;

const aliasPath = () => `/v1/models/${session.value.name}/aliases/${ALIAS}`;

async function refresh(api) {
  const { name } = session.value;
  const versions = (await api.list({ path: "/v1/models", query: { name } })).reverse();
  const promoted = versions.find(({ aliases }) => aliases.includes(ALIAS));
  const move = promoted && lastStanding(await api.list({ path: `${aliasPath()}/history` }));
  serving = promoted?.version ?? null;
  const hadFocus = byId("versions").contains(document.activeElement);
  byId("version-list").replaceChildren(...versions.map(row));
  byId("serving").textContent = promoted
    ? `The name ${name} serves version ${promoted.version}.`
    : `The name ${name} serves the latest version until you promote one.`;
  Object.assign(byId("roll-back"), {
    hidden: !move,
    textContent: move?.previous ? `Roll back to version ${move.previous}` : "Undo promotion",
    onclick: move?.previous ? rollBack : unset,
  });
  if (hadFocus) byId("serving").focus();
}

/** The move that a rollback would undo, of an alias's moves from the newest on. */
function lastStanding(moves) {
  const undone = new Set(moves.map(({ undoes }) => undoes));
  return moves.find(({ serial, undoes }) => !undoes && !undone.has(serial));
}

function row(version) {
  const { ref, aliases } = version;
  const button = (verb, onclick) =>
    element("button", { ariaLabel: `${verb} ${ref}`, onclick }, verb);
  const facts = `${modelName(version.model)} · ${count(version.n_samples, "sample")} · ${validated(version)}`;
  const show = button("Show", () => model.set(version));
  show.ariaCurrent = String(ref === model.value.ref);
  return element(
    "li",
    {},
    element("div", {}, element("strong", {}, ref), element("br"), hint(facts)),
    ...aliases.map((alias) => element("span", { className: "badge" }, alias)),
    !aliases.includes(ALIAS) && button("Promote", () => promote(version.version)),
    show,
  );
}

const promote = (version) =>
  change({ method: "PUT", path: aliasPath(), json: { version, if_version: serving } });
const rollBack = () =>
  change({ method: "POST", path: `${aliasPath()}/rollback`, json: { if_version: serving } });
const unset = () => change({ method: "DELETE", path: aliasPath(), query: { if_version: serving } });

/** The list is drawn again after a refusal too, since someone else may have moved the alias. */
function change(request) {
  step.run((api) => api.send(request).finally(() => refresh(api)));
}

session.watch(({ name, latest_version }) => {
  if (latest_version)
    step.run(async (api) => model.set(await api.send({ path: `/v1/models/${name}` })));
});

model.watch((shown) => {
  step.reset(shown);
  if (shown) step.run(refresh);
});
