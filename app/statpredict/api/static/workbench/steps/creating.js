// Making a session and filling it, for each source of data.

import { send } from "../core/api.js";
import { go } from "../core/state.js";
import { freeName, markTaken } from "../parts/names.js";
import { Step } from "../parts/step.js";

export const step = new Step("data");

/** What there was to say when this tab filled a session, by the session's name. */
export const remarks = new Map();

export const samplesPath = (name) => `/v1/sessions/${encodeURIComponent(name)}/samples`;
const defining = (json) => ({ method: "POST", path: "/v1/sessions", json });

/** A plan is the session's `definition`, the request that posts its `samples`, and any `notes`. */
export const preview = ({ definition, samples }) =>
  step.curl("create this session", defining(definition), samples);

/** Carries out a plan and opens the session. If its samples do not arrive, it is removed again. */
export async function create(api, { definition, samples, notes = [] }) {
  const { name } = definition;
  const body = samples.pipedFrom && { json: await api.send(samples.pipedFrom) };
  await send(defining(definition)).catch((error) => {
    if (error.status !== 409) throw error;
    markTaken(name);
    throw new Error(`The name “${name}” has just been taken. Try again for “${freeName(name)}”.`);
  });
  try {
    const added = await api.send({ ...samples, ...body });
    remarks.set(name, [...notes, ...(added.notes ?? [])]);
  } catch (error) {
    // Where the server is out of reach, the session stays, and can be filled or deleted later.
    await send({ method: "DELETE", path: `/v1/sessions/${name}` }).catch(() => markTaken(name));
    throw error;
  }
  await go(name);
}

/** The name that a form's session will have. The form says so, if it is not what was typed. */
export function nameIn(form, fallback) {
  const { session: input } = form.elements;
  const name = freeName(input.value.trim() || fallback);
  input.placeholder = freeName(fallback);
  form.querySelector(".renamed").textContent =
    input.value && input.value !== name ? `It will be named ${name}.` : "";
  return name;
}
