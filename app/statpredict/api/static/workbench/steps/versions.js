// The session's versions, and which of them its plain name serves.

import { badge, button, byId, cells, element, fill, hint } from "../core/dom.js";
import { ALIAS, go, refresh, state, watch } from "../core/state.js";
import { count, number } from "../parts/numbers.js";
import { Step } from "../parts/step.js";
import { heldOut, modelName } from "../parts/words.js";

const step = new Step("versions");
const aliasPath = () => `/v1/models/${state.session.name}/aliases/${ALIAS}`;
const promoting = (json) => ({ method: "PUT", path: aliasPath(), json });

/** The version in production, as the page shows it. A move holds only if it still is. */
const promoted = () =>
  state.versions.find(({ aliases }) => aliases.includes(ALIAS))?.version ?? null;

function draw({ session: { name }, versions, moves, model }) {
  const hadFocus = byId("versions").contains(document.activeElement);
  const [serving, move, best] = [promoted(), lastStanding(moves), bestOf(versions)];
  fill(
    byId("version-list"),
    versions.toReversed().map((one) => row(one, one === best)),
  );
  byId("serving").textContent = serving
    ? `The name ${name} serves version ${serving}.`
    : `The name ${name} serves the latest version until you promote one.`;
  Object.assign(byId("roll-back"), {
    hidden: !move,
    textContent: move?.previous ? `Roll back to version ${move.previous}` : "Undo promotion",
    onclick: move?.previous ? rollBack : unset,
  });
  if (hadFocus) byId("serving").focus({ preventScroll: true });
  const { version } = model ?? versions.at(-1);
  step.curl(`promote version ${version}`, promoting({ version }));
}

/** The move that a rollback would undo, of an alias's moves from the newest on. */
function lastStanding(moves) {
  const undone = new Set(moves.map(({ undoes }) => undoes));
  return moves.find(({ serial, undoes }) => !undoes && !undone.has(serial));
}

/** Losses can be compared only between versions that were validated alike. */
const trial = ({ n_samples, validation }) => JSON.stringify([n_samples, validation]);

/** The version of least validated loss, among those that were validated like the newest. */
function bestOf(versions) {
  const validated = versions.filter((one) => one.validation_loss !== null);
  const rivals = validated.filter((one) => trial(one) === trial(validated.at(-1)));
  return rivals.length > 1 && rivals.sort((a, b) => a.validation_loss - b.validation_loss)[0];
}

function row(one, isBest) {
  const { ref, version, aliases } = one;
  const figure = (loss) => (loss === null ? "–" : number(loss));
  const action = (verb, onclick) => button(verb, onclick, { ariaLabel: `${verb} ${ref}` });
  const isShown = ref === state.model?.ref;
  const isUnlike = one.validation && trial(one) !== trial(state.versions.at(-1));
  const about = [
    element(
      "div",
      { className: "line" },
      element("b", {}, `Version ${version}`),
      isBest && badge("best"),
      aliases.map((alias) => badge(alias, "floor")),
    ),
    hint(one.candidates && "Auto chose ", modelName(one.model)),
    isUnlike && hint(`${count(one.n_samples, "sample")}, validated on ${heldOut(one)}`),
    element(
      "div",
      { className: "line" },
      !isShown && action("Show", () => go(ref)),
      !aliases.includes(ALIAS) && action("Promote", () => promote(version)),
    ),
  ];
  const made = cells([about, figure(one.empirical_loss), figure(one.validation_loss)]);
  return Object.assign(made, { ariaCurrent: String(isShown) });
}

const promote = (version) => move(promoting({ version, if_version: promoted() }));
const rollBack = () =>
  move({ method: "POST", path: `${aliasPath()}/rollback`, json: { if_version: promoted() } });
const unset = () =>
  move({ method: "DELETE", path: aliasPath(), query: { if_version: promoted() } });

function move(request) {
  if (step.busy) return;
  const assumed = promoted();
  step.run(async (api) => {
    const refusal = await api.send(request).then(
      () => null,
      (error) => error,
    );
    await refresh();
    if (refusal?.status === 409 && promoted() !== assumed)
      throw new Error(
        "Someone has promoted or rolled back meanwhile, so nothing was changed. The list is now up to date.",
      );
    if (refusal) throw refusal;
  });
}

watch(
  ({ session, versions }) => versions.length && session.name,
  ({ versions }) => step.reset(versions.length),
);
watch(
  ({ versions, moves, model }) => [
    versions.map(({ ref, aliases }) => [ref, aliases]),
    moves,
    model?.ref,
  ],
  () => state.versions.length && draw(state),
);
