// Each step wires itself to the page when it is imported.

import { start } from "./data.js";
import "./diagnose.js";
import "./fit.js";
import "./loss.js";
import "./pictures.js";
import "./predict.js";
import "./versions.js";

window.onhashchange = start;
start();
