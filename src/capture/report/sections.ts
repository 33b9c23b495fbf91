import { BACKGROUND, FOREGROUND } from "../../terminal/palette.js";
import type { Run } from "../../terminal/rows.js";
import { type Comparison, filesThatDiffer } from "../compare/comparison.js";
import { type Difference, type DiffRow, lineDifference, placeOf } from "../compare/difference.js";
import { showControls, splitLines } from "../compare/lines.js";
import { nameScreen } from "../compare/terminal.js";
import type { Recording } from "../format.js";
import { type CapturedScreen, FILE_CHANGES, type FileChange } from "../format.js";
import { describeStep } from "../scenario.js";
import { commandOf, factsOf, warningsOf } from "../summary.js";
import { type Html, html } from "./html.js";

/** Longer lists are cut, so that the page stays quick to open. The capture has them whole. */
const LISTED = 200;

function listed<Item>(items: readonly Item[], show: (item: Item) => Html): Html {
  const rest = items.length - LISTED;
  return html`${items.slice(0, LISTED).map(show)}${rest > 0 && html`<p class="muted">… and ${rest} more</p>`}`;
}

export function overview(recording: Recording, label: string | undefined): Html {
  return html`<div class="card overview">
    <div class="command">${label && html`<span class="label">${label}</span>`}<code>${commandOf(recording.scenario)}</code></div>
    <p class="muted">${factsOf(recording).join(" · ")}</p>
    ${warningsOf(recording).map((warning) => html`<p class="warning">${warning}</p>`)}
  </div>`;
}

export function verdicts({ dimensions, notes }: Comparison): Html {
  return html`<ul class="verdicts">${Object.entries(dimensions).map(
    ([name, { verdict, reason }]) =>
      html`<li class="${verdict}"><b>${name}</b> ${verdict}${reason && `: ${reason}`}</li>`,
  )}</ul>${notes.map((note) => html`<p class="warning">${note}</p>`)}`;
}

export function fileSummary({ dimensions }: Comparison): Html {
  return html`<div class="card">${listed(
    filesThatDiffer(dimensions.files?.differences ?? []),
    ([path, how]) => html`<div class="row"><code>${path}</code><span class="muted">${how}</span></div>`,
  )}</div>`;
}

export function differences({ dimensions }: Comparison): Html {
  return html`${Object.entries(dimensions).map(([name, result]) =>
    listed(
      result.differences,
      (difference) =>
        html`<div class="card"><h3><span class="muted">${name}</span> ${placeOf(difference)}</h3>${sideBySide(difference)}</div>`,
    ),
  )}`;
}

function sideBySide({ rows }: Difference): Html {
  const pairs: [DiffRow | undefined, DiffRow | undefined][] = [];
  let unanswered = 0;
  for (const row of rows) {
    const open = row.mark === "+" ? pairs[unanswered] : undefined;
    if (open) open[1] = row;
    else pairs.push([row.mark === "+" ? undefined : row, row.mark === "-" ? undefined : row]);
    if (row.mark !== "-") unanswered = open ? unanswered + 1 : pairs.length;
  }
  return html`<table class="diff">${pairs.map(([a, b]) => html`<tr>${diffCell(a, b)}${diffCell(b, a)}</tr>`)}</table>`;
}

function diffCell(row: DiffRow | undefined, other: DiffRow | undefined): Html {
  if (!row) return html`<td class="absent"></td>`;
  if (row.mark === "…") return html`<td class="muted">…</td>`;
  if (row.mark === " ") return html`<td>${row.text}</td>`;
  const kind = row.mark === "+" ? "added" : "removed";
  if (!other) return html`<td class="${kind}">${row.text}</td>`;
  const [ours, theirs] = [[...row.text], [...other.text]];
  const shorter = Math.min(ours.length, theirs.length);
  let [head, tail] = [0, 0];
  while (head < shorter && ours[head] === theirs[head]) head++;
  while (head + tail < shorter && ours.at(-1 - tail) === theirs.at(-1 - tail)) tail++;
  const part = (from: number, to?: number): string => ours.slice(from, to).join("");
  const end = ours.length - tail;
  return html`<td class="${kind}">${part(0, head)}<mark>${part(head, end)}</mark>${part(end)}</td>`;
}

/** A row for each step, so that two runs' screens stand next to each other. */
export function screens(recordings: readonly Recording[]): Html {
  const byStep = new Map(
    recordings.flatMap((recording) => recording.screens.map((screen) => [screen.step, screen] as const)),
  );
  const ordered = [...byStep.values()].sort((a, b) => (a.step ?? Number.MAX_VALUE) - (b.step ?? Number.MAX_VALUE));
  return listed(ordered, (screen) => {
    const step =
      screen.step === undefined || screen.checkpoint !== undefined
        ? undefined
        : recordings[0]?.scenario.steps[screen.step];
    return html`<details class="card" ${!step && html`open`}>
      <summary>${nameScreen(screen)} ${step && html`<code class="muted">${describeStep(step)}</code>`}</summary>
      <div class="columns">${recordings.map((recording) => drawScreen(recording.screens.find(({ step }) => step === screen.step)))}</div>
    </details>`;
  });
}

function drawScreen(screen: CapturedScreen | undefined): Html {
  if (!screen) return html`<p class="muted">This run did not get here.</p>`;
  const rows = screen.styled.slice(0, screen.styled.findLastIndex((runs) => runs.length > 0) + 1);
  const drawn = rows.map((runs) => html`<span>${runs.map(drawRun)}</span>\n`);
  return html`<pre class="screen" style="color:${FOREGROUND};background:${BACKGROUND}">${drawn}</pre>`;
}

function drawRun({ text, fg, bg, bold, dim, italic, underline, strike }: Run): Html {
  const style = [
    fg && `color:${fg}`,
    bg && `background:${bg}`,
    bold && "font-weight:bold",
    dim && "opacity:.6",
    italic && "font-style:italic",
    (underline || strike) && `text-decoration:${underline ? "underline" : "line-through"}`,
  ].filter(Boolean);
  return style.length > 0 ? html`<span style="${style.join(";")}">${text}</span>` : html`${text}`;
}

export function steps({ interactions, scenario }: Recording): Html {
  return html`<div class="card">${listed(interactions, ({ step, outcome, atMs }) => {
    const written = scenario.steps[step];
    return html`<div class="row"><span class="tag ${outcome}">${outcome}</span><code>${written && describeStep(written)}</code>
      <span class="muted">${atMs !== undefined && `${Math.round(atMs)} ms`}</span></div>`;
  })}</div>`;
}

export function fileChanges({ files }: Recording): Html {
  const changes = FILE_CHANGES.flatMap((change) => files[change].map((file) => ({ change, file })));
  if (changes.length === 0) return html`<div class="card"><p class="muted">No file changed.</p></div>`;
  return html`<div class="card">${listed(changes, ({ change, file }) => {
    const mode = file.before && file.before.mode !== file.mode ? `${file.before.mode} → ${file.mode}` : file.mode;
    const heading = html`<span class="tag ${change}">${change}</span><code>${showControls(file.path)}</code>
      <span class="muted">${file.size === undefined ? file.type : `${file.size} bytes`} · ${mode}</span>`;
    const content = fileContent(file);
    return content
      ? html`<details><summary class="row">${heading}</summary>${content}</details>`
      : html`<div class="row">${heading}</div>`;
  })}</div>`;
}

function fileContent({ path, text, before }: FileChange): Html | undefined {
  if (text === undefined) return undefined;
  const lines = (content: string) => splitLines(content, () => []);
  const [difference] = before?.text === undefined ? [] : lineDifference(path, lines(before.text), lines(text));
  return difference ? sideBySide(difference) : html`<pre>${text}</pre>`;
}

export function processes(recording: Recording): Html {
  if (recording.processes.length === 0)
    return html`<div class="card"><p class="muted">No process was sampled.</p></div>`;
  return html`<div class="card">${listed(
    recording.processes,
    ({ pid, ppid, pgid, sid, command, leftover }) =>
      html`<div class="row"><span class="tag">${pid}</span><code>${showControls(command)}</code>
        ${leftover && html`<span class="tag failed">leftover</span>`}
        <span class="muted">parent ${ppid} · group ${pgid} · session ${sid}</span></div>`,
  )}</div>`;
}
