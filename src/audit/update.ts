import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, extname } from "node:path";
import { Document, isMap, isSeq, YAMLSeq } from "yaml";
import { readYaml } from "../settings/documents.js";
import type { Attempt, Blocker, Classification } from "./records.js";

const DRAFTED_ARGUMENTS = 8;

/**
 * Drops the stale entries from a blocker file or a plan, and drafts one for each unexpected launch. Comments stay.
 * Returns the entries that the file now has.
 */
export function updateBlockers(file: string, result: Classification, cwd: string): Blocker[] {
  const document = existsSync(file) ? readYaml(file).document : new Document();
  const list = blockerList(document);
  const drafts = draftBlockers(result, cwd);
  if (drafts.length + result.staleBlockers.length > 0 || !existsSync(file)) {
    list.flow &&= list.items.length > 0;
    list.items = list.items.filter((_, at) => result.blockers[at]?.status !== "stale");
    for (const draft of drafts) list.add(document.createNode(draft));
    const isJson = extname(file).toLowerCase() === ".json";
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, isJson ? `${JSON.stringify(document, null, 2)}\n` : document.toString({ lineWidth: 0 }));
  }
  return list.toJS(document);
}

function blockerList(document: Document): YAMLSeq {
  const { contents } = document;
  const present = isMap(contents) ? contents.get("blockers") : contents;
  if (isSeq(present)) return present;
  const list = new YAMLSeq();
  if (isMap(contents)) contents.set("blockers", list);
  else document.contents = list;
  return list;
}

/** Launches that would get the same match share one entry, in the first of their steps. */
function draftBlockers({ unexpectedAttempts, blockers, steps }: Classification, cwd: string): Blocker[] {
  const ids = new Set(blockers.map(({ id }) => id));
  const order = new Map<string | null, number>(steps.map(({ name }, at) => [name, at]));
  const drafts = new Map<string, Blocker>();
  let number = 0;
  for (const attempt of unexpectedAttempts.toSorted((a, b) => (order.get(a.step) ?? 0) - (order.get(b.step) ?? 0))) {
    const site = callSiteOf(attempt, cwd);
    const match = { ...(site && { stack: [site.file] }), argv: lastingArguments(attempt, cwd) };
    const key = JSON.stringify(match);
    if (drafts.has(key)) continue;
    const nextId = () => `${attempt.argv[0]}-${++number}`;
    let id = nextId();
    while (ids.has(id)) id = nextId();
    const callSite = site ? `${site.file}:${site.line}` : "unknown";
    const unwritten = { feature: "TODO", origin: "TODO", owner: "TODO" };
    drafts.set(key, { id, ...unwritten, callSite, step: attempt.step, evidence: "spawn", match });
  }
  return [...drafts.values()];
}

/** The innermost frame that is not the runtime's own. */
function callSiteOf({ stack }: Attempt, cwd: string): { file: string; line: string } | undefined {
  for (const frame of stack) {
    const [, path, line] = /(?:^at (?:async )?|\()(?:file:\/\/)?(\/.+?):(\d+)(?::\d+)?\)?$/.exec(frame) ?? [];
    if (path && line) return { file: lastingPart(path, cwd), line };
  }
  return undefined;
}

/** What will be the same in the next run, on another machine: no secret, no number and no absolute path. */
function lastingArguments({ argv }: Attempt, cwd: string): string[] {
  return argv
    .map((arg) => lastingPart(arg.trim().split("\n")[0] ?? "", cwd))
    .filter((arg, at) => at === 0 || (/[^\d\s]/.test(arg) && !/\[redacted|[=\s]\//i.test(arg)))
    .slice(0, DRAFTED_ARGUMENTS);
}

function lastingPart(path: string, cwd: string): string {
  if (path.startsWith(`${cwd}/`)) return path.slice(cwd.length + 1);
  if (!path.startsWith("/")) return path;
  const packages = path.lastIndexOf("/node_modules/");
  return path.slice((packages < 0 ? path.lastIndexOf("/") : packages) + 1);
}
