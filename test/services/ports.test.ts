import { once } from "node:events";
import { networkInterfaces } from "node:os";
import { describe, expect, test } from "vitest";
import { renderResult } from "../../src/index.js";
import { loopbackOf } from "../../src/process/ports.js";
import { connected } from "../support/hawser.js";
import { freePort, GATE, listen, openGate, start } from "../support/jobs.js";
import { OBEDIENT, obey, printed, server } from "./support.js";

describe("ports", () => {
  test("are those of the job's own tree, in its result and in list", async () => {
    const { hawser } = await connected();
    await listen();
    const idle = await start(hawser, "sleep 600");
    const grandchild = `(setsid env -i "$(command -v node)" -e 's = net.createServer().listen(0, "127.0.0.1", () => console.log(s.address().port))'; true); true`;
    const { jobId, met } = await hawser.exec({ command: grandchild, background: true, untilPort: 0 });
    await printed(hawser, jobId, "\\d");
    const { output, ports } = await hawser.job(jobId).log();
    expect([met, ports]).toEqual([true, [Number(output)]]);
    const listed = await hawser.list();
    expect(listed.jobs).toMatchObject([
      { jobId: idle.jobId, ports: [] },
      { jobId, ports },
    ]);
    expect(renderResult(listed)).toContain(`port ${ports[0]}`);
  });

  test("no longer have one that was closed", async () => {
    const { hawser } = await connected();
    await hawser.exec({ name: "web", command: OBEDIENT, untilPort: 0 });
    await obey(hawser, "web", 'server.close(() => console.log("closed"))');
    expect(await hawser.job("web").poll({ untilOutput: "closed" })).toMatchObject({ ports: [] });
  });
});

describe("untilPort", () => {
  test("is not met by a port that another job opens later, and names that job", async () => {
    const { hawser, connect, dir } = await connected();
    const port = await freePort();
    const job = await start(hawser, "sleep 600");
    const other = await hawser.exec({ name: "other", command: server("", port), untilPort: port });
    const note = new RegExp(`Port ${port} is in use by pid ${other.pid} \\(.+\\) of job ${other.jobId} \\(other\\)`);
    expect(await job.poll({ untilPort: port })).toMatchObject({
      met: false,
      ports: [],
      note: expect.stringMatching(note),
    });
    const elsewhere = await (await connect({ scope: "b" })).exec({
      name: "web",
      command: "sleep 600",
      untilPort: port,
    });
    expect(elsewhere).toMatchObject({ met: false, note: expect.stringContaining(`of another scope, in ${dir}`) });
  });

  test("names a process of no job that had the port first", async () => {
    const { hawser } = await connected();
    const { port } = await listen();
    const result = await hawser.exec({ name: "web", command: "sleep 600", untilPort: port });
    expect(result).toMatchObject({ met: false, note: expect.stringContaining(`by pid ${process.pid} (`) });
  });

  test("of 0 is met by a PORT that is published from outside, and by no other stranger", async () => {
    const { hawser } = await connected();
    const { port } = await hawser.exec({ name: "db", command: "sleep 600" });
    const { server: proxy } = await listen();
    expect(await hawser.job("db").poll({ untilPort: 0, waitMs: 0 })).toMatchObject({ met: false });
    await once(proxy.close(), "close");
    proxy.listen(port, "127.0.0.1");
    expect(await hawser.job("db").poll({ untilPort: 0 })).toMatchObject({ met: true, ports: [port] });
  });
});

describe("untilHttp", () => {
  const answering = (handler, host = "127.0.0.1") =>
    `exec node -e 'http.createServer((request, response) => { ${handler}; response.end() }).listen(process.env.PORT, "${host}")'`;

  test("waits for a status below 400, and says what it got meanwhile", async () => {
    const { hawser, dir } = await connected();
    const command = answering(
      'response.statusCode = request.url === "/h%C3%A9%20?a=1" && fs.existsSync("gate") ? 200 : 503',
    );
    const { port } = await hawser.exec({ name: "api", command, untilPort: 0 });
    const api = hawser.job("api");
    await expect
      .poll(() => api.poll({ untilHttp: "/health", waitMs: 0 }))
      .toMatchObject({ met: false, note: `GET /health on port ${port} answered 503.` });
    const waiting = api.poll({ untilHttp: "/hé ?a=1" });
    openGate(dir);
    expect(await waiting).toMatchObject({ met: true });
  });

  test("asks nothing but loopback", () => {
    const asked = ["0.0.0.0", "::", "::ffff:127.0.0.1", "192.0.2.1", "2001:db8::1"].map((address) =>
      loopbackOf({ address }),
    );
    expect(asked).toEqual(["127.0.0.1", "::1", "127.0.0.1", undefined, undefined]);
  });

  test("follows no redirect", async () => {
    const { hawser } = await connected();
    const { server: target, port } = await listen();
    let connections = 0;
    target.on("connection", () => connections++);
    const command = answering(`response.writeHead(302, { location: "http://127.0.0.1:${port}/" })`);
    expect(await hawser.exec({ name: "api", command, untilHttp: "/" })).toMatchObject({ met: true });
    expect(connections).toBe(0);
  });

  test.each(
    Object.values(networkInterfaces())
      .flat()
      .filter(({ address }) => address === "::1"),
  )("asks a server that listens on IPv6 alone", async () => {
    const { hawser } = await connected();
    expect(await hawser.exec({ name: "api", command: answering("", "::1"), untilHttp: "/" })).toMatchObject({
      met: true,
    });
  });

  test("ends at its deadline if the server never answers", async () => {
    const { hawser } = await connected();
    await hawser.exec({ name: "api", command: answering("return"), untilPort: 0 });
    const result = await hawser.job("api").poll({ untilHttp: "/", waitMs: 50 });
    expect(result).toMatchObject({ met: false, note: expect.stringContaining("no answer yet") });
  });
});

test("fromNow ignores a verdict from before the call", async () => {
  const { hawser, dir } = await connected();
  await hawser.exec({ name: "tsc", command: `echo Found 0 errors; ${GATE}; echo Found 2 errors; sleep 600` });
  await printed(hawser, "tsc", "Found 0");
  const tsc = hawser.job("tsc");
  const waiting = tsc.poll({ untilOutput: "Found \\d", fromNow: true });
  await tsc.record();
  openGate(dir);
  expect(await waiting).toMatchObject({ met: true, output: "Found 0 errors\nFound 2 errors\n" });
});

describe("the default timeout", () => {
  const DEADLINE = /Its timeout ends it in (30m0|29m\d+)s/;

  test("is told to whoever is handed the job", async () => {
    const { hawser } = await connected();
    expect((await hawser.exec({ command: "sleep 600", untilOutput: "never", waitMs: 0 })).note).toMatch(DEADLINE);
  });

  test("is lifted once a condition is met, unlike one that was asked for", async () => {
    const { hawser } = await connected();
    const params = { command: "echo ready; sleep 600", untilOutput: "ready" };
    expect((await hawser.exec(params)).note).toBeUndefined();
    expect((await hawser.exec({ ...params, timeoutSec: 1800 })).note).toMatch(DEADLINE);
  });
});
