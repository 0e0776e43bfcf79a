// The page's entry.
import { start } from "./frame/shell.js";
import { applyTheme } from "./frame/theme.js";
import { views } from "./views.js";

applyTheme();
document.addEventListener("DOMContentLoaded", () => start(views));
