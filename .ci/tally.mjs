// Adds up Vitest's JSON reports. A skipped test counts as failed.
import { readFileSync } from "node:fs";

const reports = process.argv.slice(2).map((path) => JSON.parse(readFileSync(path, "utf8")));
const tests = reports.flatMap(({ testResults }) => testResults.flatMap(({ assertionResults }) => assertionResults));
const failed = tests.filter(({ status }) => status !== "passed");

for (const { status, fullName } of failed) console.log(`${status}: ${fullName}`);
console.log(`${tests.length - failed.length} passed, ${failed.length} failed`);
process.exitCode = failed.length > 0 || tests.length === 0 ? 1 : 0;
