import type { Browser } from "playwright-core";
import { findProgram } from "../../process/find-program.js";
import { errnoOf, HawserError } from "../../protocol/errors.js";

const NAMES = [
  "chromium",
  "chromium-browser",
  "google-chrome",
  "google-chrome-stable",
  "microsoft-edge",
  "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
];

/** Starts the user's own Chromium, headless and with an empty profile. */
export async function launchChromium(): Promise<Browser> {
  const { chromium } = await import("playwright-core").catch((cause: unknown) => {
    if (errnoOf(cause) !== "ERR_MODULE_NOT_FOUND") throw cause;
    throw new HawserError("unsupported", "The browser tool needs playwright-core: npm install playwright-core", {
      cause,
    });
  });
  const { HAWSER_BROWSER, PATH = "" } = process.env;
  const names = HAWSER_BROWSER ? [HAWSER_BROWSER] : NAMES;
  const executablePath = names.map((name) => findProgram(name, PATH, "/")).find(Boolean);
  if (!executablePath) {
    const message = `Found no ${HAWSER_BROWSER || "Chromium or Chrome"}. Install one, or set HAWSER_BROWSER to its path.`;
    throw new HawserError("unsupported", message);
  }
  return chromium.launch({
    executablePath,
    // Playwright turns it off by default, and Chromium refuses it to root.
    chromiumSandbox: process.geteuid?.() !== 0,
    // Signals are the host's business. Chromium leaves by itself when its pipe closes.
    handleSIGINT: false,
    handleSIGTERM: false,
    handleSIGHUP: false,
  });
}
