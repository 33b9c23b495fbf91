import { createRedactor } from "../secrets/redactor.js";
import type { Attempt, AuditResult, ClassifiedBlocker, StepResult } from "./records.js";

const ATTEMPTS_SHOWN = 100;
const OUTPUT_LINES_SHOWN = 30;
const LINE_LENGTH_SHOWN = 2000;

/** Renders a result as GitHub-flavoured Markdown. Secrets of the well-known forms are redacted. */
export function renderMarkdownReport(result: AuditResult): string {
  const redactor = createRedactor({ env: {} });
  return renderReport(result, (text) => redactor.text(text));
}

export function renderReport(result: AuditResult, redact: (text: string) => string): string {
  const { ok, steps, blockers, unexpectedAttempts, staleBlockers, failedSteps, bunVersion, bunRevision } = result;
  const inline = (text: string) => escapeInline(redact(text));
  const table = (head: string[], rows: string[][]) =>
    [head, head.map(() => "---"), ...rows].map((cells) => `| ${cells.map(inline).join(" | ")} |`).join("\n");
  const list = (items: string[]) => items.map((item) => `- ${inline(item)}`).join("\n");
  const section = (title: string, parts: string[]) => (parts.some(Boolean) ? [`## ${title}`, ...parts] : []);

  const groups = groupAlike(unexpectedAttempts);
  const attemptParts = groups
    .slice(0, ATTEMPTS_SHOWN)
    .flatMap(({ attempt, times }) => [
      `### ${inline(`${attempt.argv[0]} in step ${attempt.step}${times > 1 ? `, ${times} times` : ""}`)}`,
      codeBlock(describeAttempt(attempt, redact)),
    ]);
  if (groups.length > ATTEMPTS_SHOWN)
    attemptParts.push(`${groups.length - ATTEMPTS_SHOWN} more are in the JSON report.`);

  const failureParts = failedSteps.flatMap(({ name, stdout = "", stderr = "" }) => {
    const tails = [stdout, stderr].filter((output) => output.trim());
    const blocks = tails.map((output) => codeBlock(redact(output).trimEnd().split("\n").slice(-OUTPUT_LINES_SHOWN)));
    return blocks.length > 0 ? [`### ${inline(`Step ${name}`)}`, ...blocks] : [];
  });

  const facts = [
    bunVersion && `Runtime: Bun ${bunVersion}${bunRevision ? ` (${bunRevision})` : ""}`,
    result.watch && `Watched: ${result.watch.join(", ")}`,
    result.masked && `Masked: ${result.masked.join(", ") || "none of them is installed"}`,
    `Attempts: ${result.attempts.length}, of which ${unexpectedAttempts.length} unexpected`,
    `Stale blockers: ${staleBlockers.length}`,
    `Failed steps: ${failedSteps.length}`,
  ];
  const blockerRows = blockers.map((blocker) => blockerRow(blocker, result.blockersFile ?? "the list of blockers"));
  const blockerTable = table(["Blocker", "Origin", "Status", "Attempts", "Evidence or reason"], blockerRows);

  return `${[
    `# Spawn audit: ${ok ? "PASS" : "FAIL"}`,
    list(facts.filter((fact): fact is string => Boolean(fact))),
    ...section("Steps", [table(["Step", "Status", "Exit code", "Duration"], steps.map(stepRow))]),
    ...section("Blockers", blockers.length > 0 ? [blockerTable] : []),
    ...section("Unexpected attempts", attemptParts),
    ...section("Output of failed steps", failureParts),
    ...section("Notes", [list(result.notes ?? [])]),
  ].join("\n\n")}\n`;
}

function stepRow({ name, status, exitCode, startMs, endMs }: StepResult): string[] {
  return [name, status, String(exitCode ?? ""), status === "skipped" ? "" : `${Math.round(endMs - startMs)} ms`];
}

function blockerRow(blocker: ClassifiedBlocker, file: string): string[] {
  const explanation = {
    reproduced: () => blocker.reproducedBy.join(", "),
    stale: () => `Delete this entry from ${file}.`,
    "not-exercised": () => blocker.notExercisedReason ?? `Step ${blocker.step} did not run.`,
  }[blocker.status]();
  return [blocker.id, blocker.origin ?? "", blocker.status, String(blocker.matchedAttempts.length), explanation];
}

function groupAlike(attempts: Attempt[]): { attempt: Attempt; times: number }[] {
  const groups = new Map<string, { attempt: Attempt; times: number }>();
  for (const attempt of attempts) {
    const { step, argv, stack, sentinel } = attempt;
    const key = JSON.stringify([step, argv, stack, sentinel?.ancestors.map(({ cmdline }) => cmdline)]);
    const group = groups.get(key) ?? { attempt, times: 0 };
    group.times++;
    groups.set(key, group);
  }
  return [...groups.values()];
}

function describeAttempt({ argv, stack, sentinel, trace }: Attempt, redact: (text: string) => string): string[] {
  const json = (texts: string[]) => JSON.stringify(texts.map(redact));
  const commandLine = (cmdline: string) => JSON.stringify(redact(cmdline.replaceAll("\0", " ").trimEnd()));
  const cwd = sentinel?.cwd ?? trace?.cwd;
  return [
    `argv: ${json(argv)}`,
    ...(cwd ? [`cwd: ${JSON.stringify(redact(cwd))}`] : []),
    ...(trace ? [`call: ${json(trace.cmd)}${trace.errorCode ? ` failed with ${trace.errorCode}` : ""}`] : []),
    ...(sentinel?.ancestors ?? []).map(({ pid, cmdline }) => `ancestor ${pid}: ${commandLine(cmdline)}`),
    stack.length > 0 ? "stack:" : "stack: none was traced",
    ...stack.map((frame) => `  ${redact(frame)}`),
  ];
}

/** The fence is longer than any run of backticks inside, so the text cannot close it. */
function codeBlock(lines: string[]): string {
  const cut = (line: string) => (line.length > LINE_LENGTH_SHOWN ? `${line.slice(0, LINE_LENGTH_SHOWN)}…` : line);
  const text = lines.map((line) => showControls(cut(line))).join("\n");
  const fence = "`".repeat((text.match(/`+/g) ?? []).reduce((longest, run) => Math.max(longest, run.length), 2) + 1);
  return `${fence}text\n${text}\n${fence}`;
}

/** An underscore inside a word has no meaning in Markdown, so file names stay readable. */
function escapeInline(text: string): string {
  return showControls(text.replace(/\s+/g, " ")).replace(/[\\`*[\]<>|&~$]|(?<![a-z\d])_|_(?![a-z\d])/gi, "\\$&");
}

/** The report is printed to terminals too. */
function showControls(text: string): string {
  return text.replace(/[\0-\x08\n-\x1f\x7f-\x9f]/g, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`);
}
