// Redaction measured both ways, on inputs that its rules were not fitted to.
import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { createRedactor } from "../../dist/secrets/redactor.js";
import type { Row } from "../measure.js";
import { labelledSecrets } from "../support/labelled-secrets.js";

/** The rules were fitted to the project's own `node_modules`, so a file that is also there is left out. */
const FITTED_ROOT = "../../node_modules";
const SOURCE_ROOTS = ["../node_modules", "../../test/programs/node_modules", "/usr/include"];
const SOURCE_FILE = /\.([cm]?[jt]sx?|py|[ch](pp)?|sh)$/;
/** A secret counts as masked only if no run of it this long is left. */
const TELLING = 6;

const redactor = createRedactor();

function masked(): Row {
  const outcomes = labelledSecrets(20).flatMap(({ text, secrets }) => {
    const shown = redactor.text(text);
    const leaks = (secret: string): boolean =>
      [...secret.slice(TELLING - 1)].some((_, at) => shown.includes(secret.slice(at, at + TELLING)));
    return secrets.map((secret) => !leaks(secret));
  });
  const count = outcomes.filter(Boolean).length;
  const share = count / outcomes.length;
  return {
    work: "Model-labelled secrets that are masked",
    hawser: `${count} of ${outcomes.length}`,
    peer: "",
    result: `${(100 * share).toFixed(1)}%`,
    target: "≥ 90%",
    met: share >= 0.9,
  };
}

function* filesUnder(path: string): Iterable<{ text: string; digest: string }> {
  const root = resolve(import.meta.dirname, path);
  for (const entry of existsSync(root) ? readdirSync(root, { recursive: true, withFileTypes: true }) : []) {
    if (!entry.isFile() || !SOURCE_FILE.test(entry.name)) continue;
    const text = readFileSync(join(entry.parentPath, entry.name), "utf8");
    yield { text, digest: createHash("sha1").update(text).digest("hex") };
  }
}

function* sourceFiles(): Iterable<string> {
  const seen = new Set(Array.from(filesUnder(FITTED_ROOT), ({ digest }) => digest));
  for (const root of SOURCE_ROOTS) {
    for (const { text, digest } of filesUnder(root)) {
      if (!seen.has(digest)) yield text;
      seen.add(digest);
    }
  }
}

function changed(): Row {
  let [count, total] = [0, 0];
  for (const text of sourceFiles()) {
    total++;
    if (redactor.text(text) !== text) count++;
  }
  const perThousand = (1000 * count) / total;
  return {
    work: "Source files of npm packages and system headers that redaction changes",
    hawser: `${count} of ${total}`,
    peer: "",
    result: `${perThousand.toFixed(2)} in 1,000`,
    target: "≤ 1 in 1,000",
    met: perThousand <= 1,
  };
}

export default async function* (): AsyncIterable<Row> {
  yield masked();
  yield changed();
}
