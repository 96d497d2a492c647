// The API key: asked for when the server wants one, and kept for this tab alone.

import { byId } from "./dom.js";

const dialog = byId("key");
const form = dialog.querySelector("form");
let asking = null;

export const currentKey = () => sessionStorage.getItem("key");

/** Resolves to whether a key was given. Requests that are refused together share one dialog. */
export function askForKey(reason) {
  asking ??= new Promise((resolve) => {
    byId("key-reason").textContent = reason;
    dialog.returnValue = "";
    dialog.onclose = () => {
      const given = dialog.returnValue === "use";
      if (given) sessionStorage.setItem("key", form.elements.key.value);
      form.reset();
      asking = null;
      resolve(given);
    };
    dialog.showModal();
  });
  return asking;
}
