import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { type Document, isMap, isSeq, YAMLSeq } from "yaml";
import { isJson, jsonc, parseJson, withoutItem } from "../settings/json.js";
import { readText } from "../settings/source.js";
import { parseYaml } from "../settings/yaml.js";
import type { Attempt, Blocker, Classification } from "./records.js";

const DRAFTED_ARGUMENTS = 8;

/**
 * Drops the stale entries from a blocker file or a plan, and drafts one for each unexpected launch. Comments stay.
 * Returns the entries that the file now has.
 */
export function updateBlockers(file: string, result: Classification, cwd: string): Blocker[] {
  const text = existsSync(file) ? readText(file) : "";
  const drafts = draftBlockers(result, cwd);
  const stale = result.blockers.flatMap(({ status }, at) => (status === "stale" ? [at] : [])).reverse();
  const edited = (isJson(file, text) ? editJson : editYaml)(file, text, stale, drafts);
  if (drafts.length + stale.length > 0 || !existsSync(file)) {
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, edited.text);
  }
  return edited.blockers;
}

interface Edited {
  text: string;
  blockers: Blocker[];
}

/** `stale` holds indexes, the last first. */
function editYaml(file: string, text: string, stale: number[], drafts: Blocker[]): Edited {
  const { document } = parseYaml(file, text);
  const list = blockerList(document);
  list.flow &&= list.items.length > 0;
  for (const at of stale) list.items.splice(at, 1);
  for (const draft of drafts) list.add(document.createNode(draft));
  return { text: document.toString({ lineWidth: 0 }), blockers: list.toJS(document) };
}

function editJson(file: string, saved: string, stale: number[], drafts: Blocker[]): Edited {
  const { applyEdits, modify } = jsonc();
  const content = parseJson(file, saved).value as Blocker[] | { blockers?: Blocker[] } | null;
  const isPlan = content !== null && !Array.isArray(content);
  const [path, present] = isPlan ? [["blockers"], content.blockers] : [[], content];
  let text = content === null ? `${saved}${saved && "\n"}[]\n` : saved;
  const set = (at: (string | number)[], value: unknown): void => {
    text = applyEdits(text, modify(text, at, value, { formattingOptions: { insertSpaces: true, tabSize: 2 } }));
  };
  if (isPlan && !present) set(path, []);
  for (const draft of drafts) set([...path, -1], draft);
  for (const at of stale) text = withoutItem(text, [...path, at]);
  return { text, blockers: [...(present ?? []).filter((_, at) => !stale.includes(at)), ...drafts] };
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
