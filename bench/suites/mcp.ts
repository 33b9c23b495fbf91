import assert from "node:assert/strict";
import { compare, medians, type Row, race, within } from "../measure.js";
import { McpServer } from "../support/mcp.js";
import { World } from "../support/world.js";

export const needs = ["Desktop Commander", "a network namespace"];

const PEER = "Desktop Commander";
const PEER_PROCESS_TOOLS = /process|^force_terminate$|^list_sessions$/;

async function ourEcho(server: McpServer): Promise<void> {
  assert.match((await server.call("exec", { command: "echo hi" })).text, /^hi$/m);
}

/** It sometimes answers before it has read the output. Such a round is taken again, and only the last try is timed. */
async function theirEcho(server: McpServer): Promise<number> {
  const began = performance.now();
  const { text } = await server.call("start_process", { command: "echo hi", timeout_ms: 5000 });
  return /^hi$/m.test(text) ? performance.now() - began : theirEcho(server);
}

/** From launching the server to its first result. */
async function firstResult(
  start: () => Promise<McpServer>,
  echo: (server: McpServer) => Promise<unknown>,
): Promise<number> {
  const began = performance.now();
  await using server = await start();
  await echo(server);
  return performance.now() - began;
}

async function* running(): AsyncIterable<Row> {
  await using world = new World();
  await using ours = await McpServer.offlineHawser(world);
  await using theirs = await McpServer.desktopCommander(world);
  yield race({
    work: "`echo hi`, MCP over stdio",
    hawser: () => ourEcho(ours),
    peer: () => theirEcho(theirs),
    peerName: PEER,
    rounds: 250,
  });

  const size = (tools: unknown): number => Buffer.byteLength(JSON.stringify(tools));
  const theirSize = size((await theirs.tools()).filter(({ name }) => PEER_PROCESS_TOOLS.test(name)));
  const beside = `${PEER}'s process tools: ${theirSize.toLocaleString("en")} bytes`;
  yield within("Tool definitions", size(await ours.tools()), 4500, "bytes", beside);
}

async function* starting(): AsyncIterable<Row> {
  await using world = new World();
  await using keptWorld = new World();
  await keptWorld.connect();
  const sides = {
    cold: () => firstResult(() => McpServer.offlineHawser(world), ourEcho).finally(() => world.stopKeeper()),
    kept: () => firstResult(() => McpServer.hawser(keptWorld), ourEcho),
    theirs: () => firstResult(() => McpServer.desktopCommander(world), theirEcho),
  };
  const { cold, kept, theirs } = await medians(sides, 5, 1);
  yield compare("MCP server, cold start to first result, starting the keeper", cold, [PEER, theirs]);
  yield compare("MCP server, cold start to first result, keeper running", kept, [PEER, theirs]);
}

export default async function* (): AsyncIterable<Row> {
  yield* running();
  yield* starting();
}
