import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { packageFile, packageVersion } from "../../protocol/package.js";
import { ANSI_COLOURS, BACKGROUND, FOREGROUND } from "../../terminal/palette.js";
import { type CompareOptions, compareRecordings } from "../compare/compare.js";
import type { Comparison } from "../compare/comparison.js";
import { type CaptureSource, readCapture } from "../file.js";
import type { Recording } from "../format.js";
import { watchedPaths } from "../scenario.js";
import { commandOf } from "../summary.js";
import { toAsciicast } from "./asciicast.js";
import { Html, html } from "./html.js";
import { differences, fileChanges, fileSummary, overview, processes, screens, steps, verdicts } from "./sections.js";
import { STYLE } from "./style.js";

const START_PLAYERS = `
for (const element of document.querySelectorAll(".replay")) {
  AsciinemaPlayer.create({ data: element.dataset.cast }, element, {
    theme: "hawser", idleTimeLimit: 2, poster: "npt:" + element.dataset.seconds, controls: true,
  });
}`;

const THEME = `.asciinema-player-theme-hawser {
  --term-color-foreground: ${FOREGROUND}; --term-color-background: ${BACKGROUND};
  ${ANSI_COLOURS.map((colour, index) => `--term-color-${index}: ${colour};`).join(" ")}
}`;

/** The run as an asciicast v3 file. */
export function renderAsciicast(capture: CaptureSource): string {
  return toAsciicast(readCapture(capture));
}

/** One HTML file that works offline. With two captures it leads with their differences. */
export function renderReport(a: CaptureSource, b?: CaptureSource, options?: CompareOptions): string {
  const first = readCapture(a);
  const second = b === undefined ? undefined : readCapture(b);
  return renderRecordings(first, second, second && compareRecordings(first, second, options));
}

export function renderRecordings(
  first: Recording,
  second: Recording | undefined,
  comparison: Comparison | undefined,
): string {
  const recordings = second ? [first, second] : [first];
  const columns = (show: (recording: Recording, index: number) => Html): Html =>
    html`<div class="columns">${recordings.map(show)}</div>`;
  const section = (title: string, content: Html): Html => html`<section><h2>${title}</h2>${content}</section>`;

  const player = (file: string): string => readFileSync(packageFile(`dist/player/${file}`), "utf8");
  const script = `${player("asciinema-player.min.js")};${START_PLAYERS}`;
  const scriptHash = createHash("sha256").update(script).digest("base64");
  const policy = `default-src 'none'; style-src 'unsafe-inline'; img-src data:; script-src 'sha256-${scriptHash}' 'wasm-unsafe-eval'`;

  return html`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${comparison?.verdict ?? "Capture"}: ${commandOf(first.scenario).slice(0, 100)}</title>
<style>${new Html(player("asciinema-player.css") + THEME + STYLE)}</style>
</head>
<body class="${second ? "pair" : "single"}">
<header>
  <h1>${comparison ? html`Behaviour <span class="${comparison.verdict}">${comparison.verdict}</span>` : "Capture"}</h1>
  ${comparison && verdicts(comparison)}
  ${columns((recording, index) => overview(recording, second && "AB"[index]))}
</header>
${comparison?.dimensions.files?.verdict === "changed" && section("Files that differ", fileSummary(comparison))}
${comparison?.firstDivergence && section("Differences", differences(comparison))}
${section("Replay", columns(replay))}
${first.screens.length > 0 && section("Screens", screens(recordings))}
${first.interactions.length > 0 && section("Steps", columns(steps))}
${recordings.some(({ scenario }) => watchedPaths(scenario).length > 0) && section("Files", columns(fileChanges))}
${section("Processes", columns(processes))}
<footer class="muted">Made by Hawser ${packageVersion()}. Replay by asciinema-player, under the Apache License 2.0.</footer>
<script>${new Html(script)}</script>
</body>
</html>
`.source;
}

function replay(recording: Recording): Html {
  return html`<div class="replay" data-seconds="${recording.durationMs / 1000 + 1}" data-cast="${toAsciicast(recording)}"></div>`;
}
