// The page is drawn from its address and the server: see core/state.js.
// Each step wires itself to the page when it is imported.

import { refresh } from "./core/state.js";
import "./steps/data.js";
import "./steps/fit.js";
import "./steps/versions.js";
import "./steps/loss.js";
import "./steps/pictures.js";
import "./steps/predict.js";
import "./steps/studies.js";

// A double click's second half would land on whatever button the first half has put there.
document.addEventListener(
  "click",
  (event) => {
    if (event.detail < 2 || !event.target.closest("button")) return;
    event.preventDefault();
    event.stopPropagation();
  },
  { capture: true },
);

window.onhashchange = refresh;
document.onvisibilitychange = () => document.hidden || refresh();
refresh();
