import { expect } from "vitest";
import { connected, gone, world } from "../support/hawser.js";
import { testWith } from "../support/programs.js";
import { openJob, rowOf, shows, startView, withBrowser } from "./support.js";

const test = testWith("chromium");
const openPage = withBrowser();
const AGENT = { agentId: "claude", conversationId: "chat-1" };
const SERVER = `node -e 'require("http").createServer().listen(process.env.PORT, "127.0.0.1")'`;

async function watched(options = {}) {
  const place = await connected(options);
  const view = await startView(place);
  return { ...place, view, page: await openPage(view.address) };
}

test("the token leaves the address, is no cookie, and a page without it shows nothing", async () => {
  const { page, view, hawser } = await watched();
  await shows(page.locator(".empty")).toContain("hawser setup");
  expect(page.url()).toBe(`${view.url.origin}/`);
  expect(await page.context().cookies()).toEqual([]);
  await hawser.exec({ command: "echo private" });
  await page.reload();
  await rowOf(page, "echo private").waitFor();

  const stranger = await openPage(view.url.origin);
  await shows(stranger.locator(".banner")).toContain("no valid token");
  expect(await stranger.locator("body").innerText()).not.toContain("private");
});

for (const backend of process.platform === "linux" ? ["linux", "portable"] : ["portable"]) {
  test(`every project's jobs appear as they change, those that wait first (${backend})`, async () => {
    const place = world();
    const page = await openPage((await startView(place, undefined, { HAWSER_BACKEND: backend })).address);
    expect((await place.keeper()).backend).toBe(backend);
    const hawser = await place.connect();
    const other = await place.connect({ scope: "other", policy: { security: "allowlist", allow: ["sleep"] } });
    await hawser.exec({ command: "read -p 'Name? '", pty: true }, AGENT);
    const { port } = await hawser.exec({ command: SERVER, name: "web", untilPort: 0 });
    await other.exec({ command: "sleep 600", background: true });
    await hawser.exec({ command: "exit 3" });
    await expect(other.exec({ command: "rm -r build" })).rejects.toMatchObject({ code: "denied" });

    await shows(page.locator(".row .about .label")).toBe("Needs input\nRunning\nRunning\nRefused\nFailed, code 3");
    await shows(rowOf(page, "read -p")).toMatch(/test.*claude chat-1.*Name\?/s);
    await shows(rowOf(page, "web")).toMatch(/\d+% · \d+ MB/);
    expect(await rowOf(page, "web").getByRole("link").getAttribute("href")).toBe(`http://localhost:${port}/`);
    await shows(await openJob(page, "rm -r build")).toContain("The policy refused this command");
    await (await openJob(page, "web")).getByRole("button", { name: "Processes" }).click();
    await shows(page.locator(".processes tbody")).toMatch(/node -e.*\d+ MB/s);

    await page.getByLabel("Project").selectOption("other");
    await shows(page.locator(".row code")).toBe("sleep 600\nrm -r build");
    await page.getByRole("button", { name: /^Running/ }).click();
    await shows(page.locator(".row code")).toBe("sleep 600");
    await page.getByLabel("Filter jobs").fill("EXIT 3");
    await page.getByRole("button", { name: "Clear the filters" }).click();
    await page.getByLabel("Filter jobs").fill("EXIT 3");
    await shows(page.locator(".row code")).toBe("exit 3");
  });
}

test("a person types a password and a code, and the agent goes on without seeing either", async () => {
  const { page, hawser } = await watched();
  const command = `read -sp 'Password: ' a; read -p 'Code: ' b; echo "got $a $b \${#a}"; stty size`;
  const { jobId } = await hawser.exec({ command, pty: true, cols: 71, rows: 13 }, AGENT);
  await shows(rowOf(page, "read -sp")).toContain("Needs a password");
  const pane = await openJob(page, "read -sp");
  await shows(pane.locator(".xterm-rows")).toMatch(/Password:/);

  await pane.locator(".xterm").click();
  await page.keyboard.type("ignored\n");
  await pane.getByRole("button", { name: "Type here" }).click();
  await page.locator(".screen.typing textarea:focus").waitFor({ state: "attached" });
  await page.keyboard.type("opensesame\n");
  await page.keyboard.press("Control+]");
  await shows(pane.locator(".xterm-rows")).toMatch(/Code:/);
  await pane.getByLabel("Secret").fill("481516");
  await page.keyboard.press("Enter");
  await shows(pane.locator(".xterm-rows")).toMatch(/13\s71/);

  const answers = [
    await hawser.job(jobId).poll({}, AGENT),
    await hawser.job(jobId).screen({}, AGENT),
    await hawser.job(jobId).log({}, AGENT),
  ];
  expect(answers[0].output).toContain("got [REDACTED:password] [REDACTED:password] 10\n13 71");
  expect(JSON.stringify(answers) + (await page.content())).not.toMatch(/opensesame|481516/);
});

test("commands and output stay text, in colour and redacted", async () => {
  const { page, hawser } = await watched();
  const markup = "<img src=x onerror=alert(1)></span><script>alert(2)</script>";
  const escapes = String.raw`\e]0;owned\a\e]8;;http://example.com\alink\e]8;;\a\e[?25l \e[31mred\e[0m`;
  const command = `echo '${markup}' $API_TOKEN; printf '${escapes}\\n'; sleep 600 # \u202e`;
  await hawser.exec({ command, pty: true, env: { API_TOKEN: "made-up-value-1234" }, untilOutput: "red" });
  const pane = await openJob(page, markup);
  await shows(pane.locator(".command")).toContain("# <U+202e>");
  await shows(pane.locator(".xterm-rows")).toMatch(/<img\ssrc=x.*link\sred/s);
  expect(await page.content()).not.toContain("made-up-value");
  await pane.getByRole("button", { name: "Output" }).click();
  await shows(pane.locator("[data-line]")).toMatch(/<script>alert\(2\)<\/script> \[REDACTED:.*\]\nlink red/);
  expect(await pane.getByText("red", { exact: true }).evaluate(({ style }) => style.color)).toBe("rgb(229, 83, 75)");
  expect(await page.locator("main :is(img, script, a)").count()).toBe(0);
  expect(await page.title()).toBe("Hawser");
});

test("a failure opens on its digest, and its output can be searched", async () => {
  const { page, hawser } = await watched();
  await hawser.exec({ command: "seq -f 'ok %g' 3000; echo 'Error: no (such) file'; seq -f 'ok %g' 3000; exit 1" });
  const pane = await openJob(page, "seq -f");
  await shows(pane.locator(".digest")).toContain("Error: no (such) file");
  await pane.getByRole("button", { name: "Output" }).click();
  await pane.getByLabel("Search the output").fill("NO (such");
  await shows(pane.locator('.found[data-line="3001"] mark')).toBe("no (such");
  await pane.getByLabel("Search the output").fill("ok 2999");
  await shows(pane.locator("search output")).toBe("1 of 2");
  await page.keyboard.press("Enter");
  await shows(pane.locator('.found[data-line="6000"]')).toBe("ok 2999");
});

test("output follows its end until the person scrolls, and a tall screen shows its prompt", async () => {
  const { page, hawser } = await watched();
  await hawser.exec({ command: "while :; do seq 500; sleep 0.01; done", background: true });
  const pane = await openJob(page, "while");
  const firstLine = async () => Number(await pane.locator("[data-line]").first().getAttribute("data-line"));
  const total = async () => Number((await pane.locator(".total").innerText()).replace(/\D/g, ""));
  await expect.poll(firstLine).toBeGreaterThan(2000);
  await pane.locator(".log").hover();
  await page.mouse.wheel(0, -600);
  await pane.getByRole("button", { name: "Latest" }).waitFor();
  const held = await firstLine();
  await expect.poll(total).toBeGreaterThan(held + 3000);
  expect(await firstLine()).toBe(held);
  await pane.getByRole("button", { name: "Latest" }).click();
  await expect.poll(firstLine).toBeGreaterThan(held + 2500);

  await hawser.exec({ command: "seq 200; read -p Ready", pty: true, rows: 90 });
  await openJob(page, "read -p");
  const prompt = pane.locator(".xterm-rows > div", { hasText: "Ready" });
  const [frame, row] = [pane.locator(".screen"), prompt].map((it) => () => it.boundingBox());
  await expect.poll(async () => (await row()).y - (await frame()).y < (await frame()).height).toBe(true);
});

test("restart and stop are one click, stopping a project asks first, and the agent is told", async () => {
  const { page, hawser, connect } = await watched();
  const spared = await (await connect({ scope: "other" })).exec({ command: "sleep 602", background: true });
  const first = await hawser.exec({ command: "echo pid $$; sleep 600", name: "api" }, AGENT);
  const second = await hawser.exec({ command: "sleep 601", background: true }, AGENT);
  const pane = await openJob(page, "api");
  await shows(pane.locator(".log")).toContain(`pid ${first.pid}`);
  await pane.getByRole("button", { name: "Restart" }).click();
  await shows(pane.locator(".log")).toMatch(new RegExp(`pid (?!${first.pid})\\d`));
  await rowOf(page, "sleep 601").getByRole("button", { name: "Stop" }).click();
  await shows(rowOf(page, "sleep 601")).toContain("Stopped");
  expect((await hawser.list({}, AGENT)).events).toMatchObject([
    { jobId: first.jobId, text: expect.stringContaining("to be restarted by someone who was watching it") },
    { jobId: second.jobId, text: expect.stringContaining("killed by someone who was watching it") },
  ]);

  await page.getByLabel("Project").selectOption("test");
  await page.getByRole("button", { name: "Stop all" }).click();
  await page.getByRole("button", { name: "Cancel" }).click();
  const restarted = await hawser.job("api").poll({ waitMs: 0 }, AGENT);
  expect(restarted).toMatchObject({ status: "running", output: `pid ${restarted.pid}\n` });
  await page.getByRole("button", { name: "Stop all" }).click();
  await page.getByRole("button", { name: "Stop them" }).click();
  await gone(restarted.pid);
  expect(process.kill(spared.pid, 0)).toBe(true);
});

test("it works by keyboard, and in a narrow window", async () => {
  const { page, hawser } = await watched();
  await page.setViewportSize({ width: 380, height: 700 });
  for (const word of ["one", "two"]) await hawser.exec({ command: `echo ${word} ${"long ".repeat(40)}` });
  await rowOf(page, "echo two").waitFor();
  const overflows = () => page.evaluate(() => document.body.scrollWidth > innerWidth);
  expect(await overflows()).toBe(false);
  for (const word of ["two", "one"]) {
    await page.keyboard.press("j");
    await shows(page.locator(".log")).toMatch(new RegExp(`^${word}`));
  }
  expect(await overflows()).toBe(false);
  await page.keyboard.press("Escape");
  await page.locator(".pane").waitFor({ state: "detached" });
  await page.keyboard.type("/two");
  await shows(page.locator(".row code")).toMatch(/^echo two[ long]*$/);
});

test("it follows a keeper's restart, says when there is none, and starts none by itself", async () => {
  const { page, hawser, cli, keeper, view } = await watched();
  const { jobId } = await hawser.exec({ command: "cat", background: true });
  const pane = await openJob(page, "cat");
  if ((await keeper()).holderPid) {
    expect((await cli(["keeper", "restart"])).code).toBe(0);
    await hawser.job(jobId).submit({ data: "after the restart" });
    await shows(pane.locator(".log")).toContain("after the restart");
  }

  await cli(["keeper", "stop", "--force"]);
  await shows(page.locator(".banner")).toContain("The keeper is away");
  for (let retries = 0; retries < 2; retries++) await page.waitForResponse(/overview/);
  expect(await keeper()).toBeUndefined();
  await page.getByRole("button", { name: "Start it" }).click();
  await page.locator(".banner").waitFor({ state: "detached" });
  await shows(rowOf(page, "cat")).toContain("Stopped");

  view.child.kill();
  await shows(page.locator(".banner")).toContain("hawser ui does not answer");
});
