// npm run bench [-- SUITE…]. Each file in suites/ default-exports an async generator of rows.
import { readdirSync } from "node:fs";
import { join, parse } from "node:path";
import type { Row } from "./measure.js";

const all = readdirSync(join(import.meta.dirname, "suites")).map((file) => parse(file).name);
const chosen = process.argv.length > 2 ? process.argv.slice(2) : all;

console.log("| Work | Hawser | Beside | Result | Target | |\n|---|---|---|---|---|---|");
for (const name of chosen) {
  const suite: { default(): AsyncIterable<Row> } = await import(`./suites/${name}.js`);
  for await (const { work, hawser, peer, result, target, met } of suite.default()) {
    console.log(`| ${[work, hawser, peer, result, target, met ? "met" : "**missed**"].join(" | ")} |`);
  }
}
