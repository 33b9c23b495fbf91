// node fresh.js HANDLER ARG…: one command in a process of its own.
import { callHandler, loadHandler } from "./handler.js";

process.argv.splice(1, 1);
const [, path = ""] = process.argv;
const handler = await loadHandler(path);
if (typeof handler === "string") {
  console.error(`The warm handler ${path} ${handler}.`);
  process.exitCode = 1;
} else {
  void callHandler(handler);
}
