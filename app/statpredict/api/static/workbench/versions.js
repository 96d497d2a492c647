// The session's versions, and which of them its plain name serves.

import { byId, element, hint } from "./dom.js";
import { model, session } from "./state.js";
import { Step } from "./step.js";
import { count, modelName, validated } from "./words.js";

const step = new Step("versions");
const ALIAS = "production";
/** The last promotion made here, which says what to roll back to. */
let promotion = null;

async function refresh(api) {
  const { name } = session.value;
  const versions = (await api.list({ path: "/v1/models", query: { name } })).reverse();
  const promoted = versions.find(({ aliases }) => aliases.includes(ALIAS));
  const hadFocus = byId("versions").contains(document.activeElement);
  byId("version-list").replaceChildren(...versions.map(row));
  byId("serving").textContent = promoted
    ? `The name ${name} serves version ${promoted.version}.`
    : `The name ${name} serves the latest version until you promote one.`;
  byId("roll-back").hidden = !promotion;
  byId("roll-back").textContent = promotion?.previous
    ? `Roll back to version ${promotion.previous}`
    : "Undo promotion";
  if (hadFocus) byId("serving").focus();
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
    !aliases.includes(ALIAS) && button("Promote", () => point(version.version, true)),
    show,
  );
}

/** Points the alias at a version, or with null removes it. */
function point(version, undoable) {
  const path = `/v1/models/${session.value.name}/aliases/${ALIAS}`;
  step.run(async (api) => {
    const reply = await api.send(
      version ? { method: "PUT", path, json: { version } } : { method: "DELETE", path },
    );
    promotion = undoable ? reply : null;
    await refresh(api);
  });
}

session.watch(({ name, latest_version }) => {
  promotion = null;
  if (latest_version)
    step.run(async (api) => model.set(await api.send({ path: `/v1/models/${name}` })));
});

model.watch((shown) => {
  step.reset(shown);
  if (shown) step.run(refresh);
});

byId("roll-back").onclick = () => point(promotion.previous, false);
