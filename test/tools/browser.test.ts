import { once } from "node:events";
import { createServer } from "node:http";
import { expect, onTestFinished, test, vi } from "vitest";
import { connected } from "../support/hawser.js";
import { testWith } from "../support/programs.js";

const PAGES = {
  "/": `<title>Shop</title><h1>Welcome</h1><a href="/next">Next</a>
    <form onsubmit="event.preventDefault(); setTimeout(() => (out.textContent = 'Hello, ' + who.value), 100)">
    <label>Name <input id="who"></label></form><p id="out"></p>
    <button onclick="out.textContent = 'first'">Pick</button><button onclick="out.textContent = 'second'">Pick</button>`,
  "/next": "<h1>Second page</h1><p>fake-value-4f9a2c</p><script>missing()</script>",
  "/fault": `<script>console.error("-".repeat(290) + "fake-value-4f9a2c")</script>`,
  ...Object.fromEntries(
    [
      ["/secret", "fake-value-4f9a2c"],
      ["/other-secret", "c2a9f4-eulav-ekaf"],
      ["/plain", "harmless-text-one"],
    ].map(([path, word]) => [
      path,
      `<style>* { font: 16px monospace }</style><p>Key: <b>${word.slice(0, 5)}</b>${word.slice(5)}</p><input value="${word}"><iframe srcdoc="<p>${word}</p>"></iframe>`,
    ]),
  ),
  "/long": `<p>${"語".repeat(20_000)}</p>`,
};

const isPng = (image) => Buffer.from(image, "base64").subarray(1, 4).toString() === "PNG";

async function browsing() {
  const server = createServer(({ url }, response) =>
    response
      .writeHead(PAGES[url] ? 200 : 404, { "content-type": "text/html; charset=utf-8" })
      .end(PAGES[url] ?? "None"),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const { hawser } = await connected({
    tools: ["browser", "screenshot"],
    redact: { values: ["fake-value-4f9a2c", "c2a9f4-eulav-ekaf"] },
  });
  const browser = (input, context) => hawser.callTool({}, "browser", input, context);
  return { hawser, browser, url: `http://127.0.0.1:${server.address().port}/` };
}

testWith("chromium")("the browser reads a page, and works it by role and name", async () => {
  const { hawser, browser, url } = await browsing();
  const opened = await browser({ action: "navigate", url, name: null });
  expect(opened.text).toContain(`Shop ${url} (HTTP 200)`);
  expect(opened.details.snapshot).toContain('heading "Welcome"');

  await browser({ action: "fill", role: "textbox", name: "Name", text: "Ada" });
  await browser({ action: "press", key: "Enter" });
  expect((await browser({ action: "wait", text: "Hello" })).text).toContain("paragraph: Hello, Ada");

  const pick = { action: "click", role: "button", name: "Pick" };
  expect(await browser(pick)).toMatchObject({ isError: true, text: expect.stringContaining("Choose one with nth") });
  expect((await browser({ ...pick, nth: 2 })).text).toContain("paragraph: second");
  expect(await browser({ ...pick, name: "Absent", waitMs: 50 })).toMatchObject({
    isError: true,
    text: expect.stringContaining("Absent"),
  });

  const { text } = await browser({ action: "click", role: "link", name: "Next" });
  expect(text).toContain('heading "Second page"');
  expect(text).toContain("Page error: ReferenceError: missing is not defined");
  expect(text).toContain("[REDACTED:");
  expect(isPng((await hawser.callTool({}, "screenshot", {})).image)).toBe(true);
  expect((await browser({ action: "navigate", url: `${url}fault` })).text).toMatch(/Page error: -+\[REDACTED:/);
});

testWith("chromium")("a picture of a page does not show its secrets", async () => {
  const { hawser, browser, url } = await browsing();
  const picture = async (path) => {
    await browser({ action: "navigate", url: url + path });
    return (await hawser.callTool({}, "screenshot", {})).image;
  };
  const masked = await picture("secret");
  expect(await picture("other-secret")).toBe(masked);
  expect(await picture("plain")).not.toBe(masked);
});

testWith("chromium")("a long page is cut, a wait can be aborted, and conversations do not share a page", async () => {
  const { browser, url } = await browsing();
  const { details } = await browser({ action: "navigate", url: `${url}long` });
  expect(details.snapshot).toMatch(/語$/);
  expect(details.note).toContain("cut after 16384");

  const abort = new AbortController();
  const waiting = browser({ action: "wait", text: "never" }, { signal: abort.signal });
  abort.abort();
  expect((await waiting).details.error.code).toBe("cancelled");
  expect((await browser({ action: "snapshot" }, { conversationId: "other" })).text).toContain("No page is open");
});

test.each([
  "file:///dev/null",
  "javascript:1",
  "data:text/html,a",
  "chrome://version",
  "view-source:http://127.0.0.1/",
])("the browser does not go to %s", async (url) => {
  const { browser } = await browsing();
  expect(await browser({ action: "navigate", url })).toMatchObject({
    isError: true,
    text: expect.stringContaining("http:// or https://"),
  });
});

test("without a Chromium the browser says how to get one", async () => {
  vi.stubEnv("HAWSER_BROWSER", "/absent/chromium");
  onTestFinished(() => void vi.unstubAllEnvs());
  const { browser, url } = await browsing();
  expect((await browser({ action: "navigate", url })).text).toBe(
    "Found no /absent/chromium. Install one, or set HAWSER_BROWSER to its path.",
  );
});

test("a screenshot of a job is a picture of its terminal", async () => {
  const { hawser } = await connected({ tools: ["screenshot"] });
  const { jobId } = await hawser.exec({ command: "read -p 'Name? '", pty: true });
  const { image, text } = await hawser.callTool({}, "screenshot", { jobId });
  expect(isPng(image)).toBe(true);
  expect(text).toContain("Name?");
});
