import { once } from "node:events";
import { chmodSync, existsSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { expect, test } from "vitest";
import { farSide } from "../computers/support.js";
import { mcpClient, PROTOCOLS } from "../mcp/support.js";
import { connected, world } from "../support/hawser.js";
import { setUp } from "../support/user.js";
import { startView } from "./support.js";

async function ask(url, method, path, headers) {
  const [response] = await once(request(new URL(path, url), { method, headers }).end(), "response");
  response.destroy();
  return response;
}

async function firstUpdate(url, headers) {
  const [response] = await once(request(new URL("/api/overview", url), { headers }).end(), "response");
  const [line] = await once(createInterface(response), "line");
  response.destroy();
  return line;
}

test("every call needs the token and the page's own Host and Origin, the stream too", async () => {
  const { url, headers } = await startView(world());
  expect(url.hostname).toBe("127.0.0.1");
  for (const [method, path, allowed] of [
    ["GET", "/api/overview", 200],
    ["POST", "/api/start", 200],
    ["POST", "/api/call", 400],
  ]) {
    const statusOf = async (given) => (await ask(url, method, path, given)).statusCode;
    expect(await statusOf({})).toBe(401);
    expect(await statusOf({ authorization: `${headers.authorization}x` })).toBe(401);
    expect(await statusOf({ ...headers, host: `example.com:${url.port}` })).toBe(403);
    expect(await statusOf({ ...headers, host: `localhost.example.com:${url.port}` })).toBe(403);
    for (const origin of ["https://example.com", "null", "http://127.0.0.1:1"])
      expect(await statusOf({ ...headers, origin })).toBe(403);
    expect(await statusOf({ ...headers, origin: url.origin })).toBe(allowed);
  }
  expect((await ask(url, "GET", "/", { host: "example.com" })).statusCode).toBe(403);
  const page = await ask(url, "GET", "/", {});
  expect(page.headers["content-security-policy"]).toMatch(/default-src 'none'.*frame-ancestors 'none'/);
  expect(page.headers["set-cookie"]).toBeUndefined();
});

test("the page cannot launch a command", async () => {
  const place = world();
  const { call } = await startView(place);
  expect(await call("exec", { command: "touch ran" })).toMatchObject({ code: "invalid_params" });
  expect(existsSync(join(place.dir, "ran"))).toBe(false);
});

test("a desktop's browser gets an address that works once, and not the token", async () => {
  const opener = '#!/bin/sh\necho "$1" > opening; mv opening opened\n';
  const place = world({ "xdg-open": opener, open: opener });
  for (const name of ["xdg-open", "open"]) chmodSync(join(place.dir, name), 0o755);
  const desktop = { DISPLAY: ":99", SSH_CONNECTION: "", PATH: `${place.dir}:${process.env.PATH}` };
  const { url, headers } = await startView(place, [], desktop);
  await expect.poll(() => place.read("opened")).toContain(`${url.origin}/#ticket=`);

  const ticket = { authorization: `Bearer ${place.read("opened").trim().split("=")[1]}` };
  expect((await ask(url, "GET", "/api/overview", ticket)).statusCode).toBe(401);
  const redeem = () => fetch(new URL("/api/token", url), { method: "POST", headers: ticket });
  expect(`Bearer ${await (await redeem()).json()}`).toBe(headers.authorization);
  expect((await redeem()).status).toBe(401);
});

test("--port names the port, a bad or taken one is an error, and Ctrl-C ends no job", async () => {
  const place = await connected();
  const { jobId } = await place.hawser.exec({ command: "sleep 600", background: true });
  const { url, child, exited } = await startView(place);
  expect((await place.cli(["ui", "--port", url.port])).stderr).toContain(`Cannot serve on port ${url.port}`);
  expect((await place.cli(["ui", "--port", "web"])).stderr).toContain('--port takes a port from 0 to 65535, not "web"');
  child.kill("SIGINT");
  expect(await exited).toEqual([0, null]);
  expect((await startView(place, ["--no-open", "--port", url.port])).url.port).toBe(url.port);
  expect(await place.hawser.job(jobId).poll({ waitMs: 0 })).toMatchObject({ status: "running" });
});

test("a row names the MCP client, and stopping its job leaves the event though that client has gone", async () => {
  const place = world();
  const { client, call: callTool } = await mcpClient(place, { protocol: PROTOCOLS[0] });
  const { jobId } = (await callTool("exec", { command: "sleep 600", background: true })).details;
  await client.close();
  const { call, url, headers } = await startView(place);
  const update = await firstUpdate(url, headers);
  expect(JSON.parse(update).changed[jobId]).toMatchObject({ host: "test", command: "sleep 600" });
  await call("kill", { jobId });
  expect(JSON.parse((await place.cli(["events", "--json"])).stdout).events).toMatchObject([
    { jobId, text: expect.stringContaining("killed by someone who was watching it") },
  ]);
});

test("a refused command is listed redacted", async () => {
  const place = await connected({ policy: { security: "allowlist", allow: [] } });
  const params = { command: "deploy made-up-value-1234", env: { API_TOKEN: "made-up-value-1234" } };
  await expect(place.hawser.exec(params)).rejects.toMatchObject({ code: "denied" });
  const { url, headers } = await startView(place);
  const update = await firstUpdate(url, headers);
  expect(update).toContain("deploy [REDACTED:");
  expect(update).not.toContain("made-up-value");
});

test("a job on another computer shows its screen, and takes a secret", async () => {
  const place = await connected({ computers: { far: { command: farSide().command } } });
  const command = "read -p 'Code: ' code; echo got $code; sleep 600";
  const { jobId } = await place.hawser.exec({ command, pty: true, computer: "far" });
  const { call } = await startView(place);
  const { styledScreen } = await call("inspect", { jobId, withScreen: true });
  expect(styledScreen.rows[0]).toMatchObject([{ text: "Code:" }]);
  expect(await call("submit-secret", { jobId, data: "481516" })).toMatchObject({ accepted: true });
  const { output } = await place.hawser.job(jobId).poll({ untilOutput: "got .*\n" });
  expect(output).toBe("[REDACTED:password]\ngot [REDACTED:password]\n");
});

test("a secret is refused while a caller reads the job's exact bytes, where it would echo", async () => {
  const place = world();
  const { call } = await startView(place);
  const wrapped = place.cli(["run", "--pty", "--", "sleep", "600"]);
  const hawser = await place.connect();
  await expect.poll(async () => (await hawser.list()).jobs).toMatchObject([{ status: "running" }]);
  const [{ jobId }] = (await hawser.list()).jobs;
  expect((await call("submit-secret", { jobId, data: "481516" })).message).toContain("reading its exact bytes");
  await call("kill", { jobId });
  await wrapped;
});

test("a host's shell command is listed as the model wrote it, and a secret for it does not reach the host", async () => {
  const who = await setUp("pi");
  const command = "read -p 'Code: ' code; echo got $code";
  const argv = ["env", "-i", `HOME=${who.home}`, join(who.home, ".pi/agent/hawser/bash"), "-c", command];
  const host = await world().connect({ root: who.dir });
  const shell = await host.exec({ argv, pty: true, background: true, untilOutput: "Code: " });
  const { call, url, headers } = await startView(who);
  const [row] = Object.values(JSON.parse(await firstUpdate(url, headers)).changed);
  expect(row).toMatchObject({ command, host: "pi" });
  await call("submit-secret", { jobId: row.jobId, data: "481516" }, row.scope);
  await host.job(shell.jobId).poll({ untilOutput: "got .*\n" });
  const { output } = await host.job(shell.jobId).log();
  expect(output).toContain("got [REDACTED:password]");
  expect(output).not.toContain("481516");
});

test("a secret is masked on stderr too, where that is kept apart", async () => {
  const place = await connected();
  const command = "read code; echo out $code; echo err $code >&2";
  const { jobId } = await place.hawser.exec({ command, background: true, streams: "separate" });
  await (await startView(place)).call("submit-secret", { jobId, data: "481516" });
  expect(await place.hawser.job(jobId).poll({ untilOutput: "err .*\n" })).toMatchObject({
    stdout: "out [REDACTED:password]\n",
    stderr: "err [REDACTED:password]\n",
  });
});

test("a secret that could not be hidden is not sent", async () => {
  const place = await connected({ redact: false });
  const { call } = await startView(place);
  const { jobId } = await place.hawser.exec({ command: "read -p Code: code; echo got $code", pty: true });
  expect((await call("submit-secret", { jobId, data: "481516" })).message).toContain("turn redaction off");
  expect((await call("submit-secret", { jobId, data: "a\nb" })).message).toContain("one line");
  expect((await place.hawser.job(jobId).submit({ data: "nothing", untilOutput: "got .*" })).output).toContain(
    "got nothing",
  );
});

test("lines keep their colours and nothing else, and read as they were last drawn", async () => {
  const place = await connected();
  const printed = String.raw`\e[31mred\e[0m\n\e]0;title\a\e[?25lplain\n 10%%\r\e[K\e[32m100%%\n\e[1mabc\b\bX\n%09000d\nlast`;
  const { jobId } = await place.hawser.exec({ command: `printf '${printed}'`, pty: true });
  const { lines } = await (await startView(place)).call("lines", { jobId, offset: 1, limit: 10 });
  expect(lines).toEqual(["\x1b[31mred\x1b[0m", "plain", "\x1b[32m100%", "aXc", `${"0".repeat(8192)}…`, "last"]);
});
