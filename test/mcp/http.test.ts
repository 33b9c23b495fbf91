import { once } from "node:events";
import { statSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { expect, test } from "vitest";
import { world } from "../support/hawser.js";
import { httpServer, httpTransport, mcpClient } from "./support.js";

const params = { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name: "test", version: "0" } };

async function statusOf(url, given, body = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "initialize", params })) {
  const headers = { "content-type": "application/json", accept: "application/json, text/event-stream", ...given };
  const [response] = await once(request(url, { method: "POST", headers }).end(body), "response");
  return response.resume().statusCode;
}

test("HTTP is on loopback, needs the token, and checks Origin and Host", async () => {
  const place = world();
  const { url, token, announcement } = await httpServer(place);
  const authorization = `Bearer ${token}`;
  expect(url.hostname).toBe("127.0.0.1");
  expect(announcement).not.toContain(token);
  expect(statSync(join(place.stateDir, "mcp-token")).mode & 0o777).toBe(0o600);

  expect(await statusOf(url, {})).toBe(401);
  expect(await statusOf(url, { authorization: `${authorization}x` })).toBe(401);
  expect(await statusOf(url, { authorization, origin: "https://example.com" })).toBe(403);
  expect(await statusOf(url, { authorization, origin: "null" })).toBe(403);
  expect(await statusOf(url, { authorization, host: `example.com:${url.port}` })).toBe(403);
  expect(await statusOf(new URL("/other", url), { authorization })).toBe(404);
  expect(await statusOf(url, { authorization, "mcp-session-id": "forgotten" })).toBe(404);
  expect(await statusOf(url, { authorization }, "{")).toBe(400);
  expect(await statusOf(url, { authorization, origin: url.origin })).toBe(200);

  expect((await httpServer(place)).token).toBe(token);
  expect((await place.cli(["mcp", "--http", url.port])).stderr).toContain(`Cannot serve on port ${url.port}`);
});

test("a token from the environment is accepted, and no job inherits it", async () => {
  const place = world();
  const transport = httpTransport(await httpServer(place, [], { HAWSER_MCP_TOKEN: "fake-token-of-some-length" }));
  const { call } = await mcpClient(place, { transport });
  expect((await call("exec", { command: "printenv HAWSER_MCP_TOKEN" })).details.exitCode).toBe(1);
  const short = await place.cli(["mcp", "--http", "0"], { env: { ...place.env, HAWSER_MCP_TOKEN: "" } });
  expect(short.stderr).toContain("must have at least 16 characters");
});
