import { readdirSync, readlinkSync } from "node:fs";
import { expect, onTestFinished } from "vitest";
import { connected } from "../support/hawser.js";
import { testWith } from "../support/programs.js";
import { openJob, shows, startView, withBrowser } from "./support.js";

const test = testWith("chromium");
const openPage = withBrowser();

test("a gigabyte log opens at its end and scrolls, with only the lines in sight fetched", async () => {
  const place = await connected();
  const command = `echo first; yes "${"filler ".repeat(14)}." | head -c 1000000000; echo last`;
  const { totalLines } = await place.hawser.exec({ command, waitMs: 600_000 });
  const page = await openPage((await startView(place)).address);
  const pane = await openJob(page, "echo first");
  await shows(pane.locator(`[data-line="${totalLines}"]`)).toBe("last");

  await pane.locator(".log").hover();
  await page.mouse.wheel(0, -1900);
  await shows(pane.locator(`[data-line="${totalLines - 110}"]`)).toContain("filler");
  await pane.locator(".log").press("Home");
  await shows(pane.locator('[data-line="1"]')).toBe("first");
  await pane.locator(".log").evaluate((log) => log.scrollTo(0, log.scrollHeight * 0.75));
  await shows(pane.locator("[data-line]").first()).toContain("filler");
  expect(Number(await pane.locator("[data-line]").first().getAttribute("data-line"))).toBeGreaterThan(totalLines / 2);
  const fetched = await page.evaluate(() => performance.getEntriesByType("resource").map((it) => it.transferSize));
  expect(fetched.reduce((sum, bytes) => sum + bytes)).toBeLessThan(2e6);
});

test("the lines that a log dropped take one row", async () => {
  const place = await connected({ retention: { logBytes: 1 << 20 } });
  await place.hawser.exec({ command: "seq 1000000" });
  const view = await startView(place);
  const [{ jobId }] = (await place.hawser.list({})).jobs;
  const { fromLine, lines } = (await view.call("inspect", { jobId })).dropped;
  const pane = await openJob(await openPage(view.address), "seq");
  await pane.getByLabel("Search the output").fill(String(fromLine - 2));
  await shows(pane.locator(".gap + [data-line]")).toBe(String(fromLine + lines));
});

test("of 1,000 running jobs only those in sight are drawn, and a closed page leaves no connection", async () => {
  const place = await connected();
  const start = (index) => place.hawser.exec({ argv: ["sleep", String(5000 + index)], background: true });
  const jobs = [];
  // In batches, since a keeper that stops a thousand at once can seem not to answer.
  onTestFinished(async () => {
    while (jobs.length > 0) await Promise.all(jobs.splice(0, 50).map(({ jobId }) => place.hawser.job(jobId).kill()));
  });
  for (let index = 0; index < 1000; index++) jobs.push(await start(index));
  const view = await startView(place);
  const descriptors = `/proc/${view.child.pid}/fd`;
  const isSocket = (fd) => readlinkSync(`${descriptors}/${fd}`).startsWith("socket:");
  const sockets = () => (process.platform === "linux" ? readdirSync(descriptors).filter(isSocket).length : 0);
  const unwatched = sockets();

  const page = await openPage(view.address);
  await shows(page.locator(".list h2")).toBe("Running 1000");
  expect(await page.locator(".row").count()).toBeLessThan(30);
  await page.locator(".list").evaluate((list) => list.scrollTo(0, list.scrollHeight));
  await shows(page.locator(".row").last()).toMatch(/sleep 5000.*\d+ MB/s);
  await place.hawser.exec({ command: "read -p 'Name? '", pty: true });
  await shows(page.getByRole("button", { name: "Waiting" })).toMatch(/1$/);
  await page.getByLabel("Filter jobs").fill("sleep 5432");
  await shows(page.locator(".row code")).toBe("sleep 5432");
  await page.getByTitle("Stop").click();
  await shows(page.locator(".row")).toContain("Stopped");

  await page.context().close();
  await expect.poll(sockets).toBe(unwatched);
});
