import "@xterm/xterm/css/xterm.css";
import "./theme.css";
import "./list.css";
import "./job.css";
import { render } from "preact";
import { takeToken } from "./api.js";
import { App } from "./app.js";

// Pasting a new address over this page's changes only the fragment, which loads nothing.
addEventListener("hashchange", () => location.reload());
await takeToken();
render(<App />, document.body);
