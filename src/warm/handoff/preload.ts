// Every Node process of a job loads this, of whatever version, so for all but the tools it does next to nothing.
import { statSync } from "node:fs";
import Module from "node:module";
import { TICKET_VARIABLE } from "./messages.js";

const MAY_BE_SERVED = /\/(eslint|prettier|tsc|warm\/worker\/fresh)(\.c?js)?$/;

const offer = process.env[TICKET_VARIABLE];
if (offer && MAY_BE_SERVED.test(process.argv[1] ?? "")) {
  const { runMain } = Module;
  // Node calls this to run its main script.
  Module.runMain = (...args) => {
    Module.runMain = runMain;
    const runHere = (): void =>
      process.nextTick(() => {
        // Node's `realpath` stops following links if the latest `stat` was of a pipe, as the relay's is.
        statSync("/");
        runMain(...args);
      });
    import("./relay.js").then(({ relay }) => relay(offer)).then((served) => served || runHere(), runHere);
  };
}
