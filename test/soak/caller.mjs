// caller.mjs PREFIX FIRST: works through the keys PREFIX-FIRST, … until its stdin ends, and reports each step on stdout.
import { writeSync } from "node:fs";
import { connect } from "../../dist/index.js";
import { carryOut, planOf } from "./workload.mjs";

const [prefix, first] = process.argv.slice(2);
const report = (entry) => writeSync(1, `${JSON.stringify(entry)}\n`);

report({ at: Number(first) });
const hawser = await connect();
process.stdin.resume();
for (let at = Number(first); ; report({ at: ++at })) {
  await carryOut(hawser, planOf(`${prefix}-${at}`), report);
  if (process.stdin.readableEnded) break;
}
