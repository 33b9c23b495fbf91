import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";
import { expect, onTestFinished, test } from "vitest";
import { capture, renderAsciicast, renderReport } from "../../src/capture/index.js";
import { findProgram, testWith } from "../support/programs.js";
import { scratch } from "../support/scratch.js";
import { withOwnStateDir } from "./support.js";

withOwnStateDir();

test("a cast is asciicast v3, with markers, resizes and the exit", async () => {
  const steps = [{ checkpoint: "asked" }, { resize: { cols: 40, rows: 10 } }, { submit: "" }];
  const cast = renderAsciicast(await capture({ command: "read -p '? '; exit 3", steps }));
  const [header, ...events] = cast
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));
  expect(header).toMatchObject({ version: 3, term: { cols: 80, rows: 24 } });
  expect(events.map(([, ...event]) => event)).toEqual([
    ["o", "? "],
    ["m", "asked"],
    ["r", "40x10"],
    ["o", "\r\n"],
    ["x", "3"],
  ]);
  expect(events.every(([interval]) => interval >= 0)).toBe(true);
});

testWith("chromium")(
  "the report works offline, shows differences side by side, and captured text stays text",
  async () => {
    const markup = `</script></pre>"><img src=x onerror=alert(1)>`;
    const record = (word) =>
      capture({
        command: `echo '${markup}' ${word} | tee '<img src=y>'; read`,
        fixture: scratch(),
        steps: [{ checkpoint: markup }, { submit: "" }],
      });
    const url = pathToFileURL(
      join(scratch({ "r.html": renderReport(await record("before"), await record("after")) }), "r.html"),
    ).href;

    const browser = await chromium.launch({ executablePath: findProgram("chromium") });
    onTestFinished(() => browser.close());
    const page = await browser.newPage({ offline: true });
    const trouble = [];
    page.on("pageerror", (error) => trouble.push(error.message));
    page.on("console", (message) => message.type() === "error" && trouble.push(message.text()));
    page.on(
      "request",
      (request) => request.url() !== url && !request.url().startsWith("data:") && trouble.push(request.url()),
    );
    await page.goto(url);

    await expect.poll(() => page.locator(".replay").last().innerText()).toContain("after");
    expect(await page.locator("h1").innerText()).toBe("Behaviour changed");
    expect(await page.locator(".diff tr").first().locator("td").allInnerTexts()).toEqual([
      `${markup} before`,
      `${markup} after`,
    ]);
    expect(await page.locator("h2").allInnerTexts()).toEqual([
      "Files that differ",
      "Differences",
      "Replay",
      "Screens",
      "Steps",
      "Files",
      "Processes",
    ]);
    expect([await page.locator("img").count(), trouble]).toEqual([0, []]);
  },
);
