import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { chromium } from "playwright-core";
import { afterAll, expect, onTestFinished } from "vitest";
import { CLI } from "../support/hawser.js";
import { findProgram } from "../support/programs.js";

/** Runs `hawser ui` until the test ends. */
export async function startView({ dir, env }, args = ["--no-open"], moreEnv = {}) {
  const child = spawn(process.execPath, [CLI, "ui", ...args], { cwd: dir, env: { ...env, ...moreEnv } });
  const exited = once(child, "exit");
  onTestFinished(() => child.kill() && exited);
  const failed = exited.then(async () => Promise.reject(new Error(await text(child.stderr))));
  const [address] = await Promise.race([once(createInterface(child.stdout), "line"), failed]);
  const url = new URL(address);
  const headers = { authorization: `Bearer ${url.hash.replace("#token=", "")}` };
  const call = async (name, params, scope = "test") => {
    const body = JSON.stringify({ scope, name, params });
    return (await fetch(new URL("/api/call", url), { method: "POST", headers, body })).json();
  };
  return { child, exited, address, url, headers, call };
}

/** For a test file, which shares one browser. A page that throws, or asks anything of another server, fails its test. */
export function withBrowser() {
  let launching = null;
  afterAll(async () => (await launching)?.close());
  return async function openPage(address, options = {}) {
    launching ??= chromium.launch({ executablePath: findProgram("chromium") });
    const context = await (await launching).newContext({ viewport: { width: 1280, height: 800 }, ...options });
    const page = await context.newPage();
    const trouble = [];
    page.on("pageerror", (error) => trouble.push(error.message));
    page.on("dialog", (dialog) => trouble.push(dialog.message()));
    page.on("request", (request) => request.url().startsWith(new URL(address).origin) || trouble.push(request.url()));
    onTestFinished(async () => {
      await context.close();
      expect(trouble).toEqual([]);
    });
    page.setDefaultTimeout(30_000);
    await page.goto(address);
    return page;
  };
}

export function shows(locator) {
  return expect.poll(async () => (await locator.allInnerTexts()).join("\n"), { interval: 50 });
}

export function rowOf(page, hasText) {
  return page.locator(".row", { hasText });
}

export async function openJob(page, text) {
  await rowOf(page, text).locator(".open").click();
  return page.locator(".pane");
}
