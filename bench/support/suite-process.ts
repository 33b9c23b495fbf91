// Runs the suite that its argument names, and reports to run.ts.
import type { Row } from "../measure.js";
import { isAvailable } from "./needs.js";

export type Report = Row | { missing: string[] };

interface Suite {
  default(): AsyncIterable<Row>;
  /** Without any of these, the suite is skipped. */
  needs?: string[];
}

const report = (message: Report): Promise<unknown> => new Promise((sent) => process.send?.(message, sent));

const suite: Suite = await import(`../suites/${process.argv[2]}.js`);
const missing = suite.needs?.filter((need) => !isAvailable(need)) ?? [];
if (missing.length > 0) await report({ missing });
else for await (const row of suite.default()) await report(row);
process.exit(0);
