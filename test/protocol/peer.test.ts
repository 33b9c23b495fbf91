import { once } from "node:events";
import { createConnection, createServer } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { HawserError } from "../../src/protocol/errors.js";
import { LIMITS, MIB } from "../../src/protocol/limits.js";
import { Peer } from "../../src/protocol/peer.js";
import { scratch } from "../support/scratch.js";

const never = () => new Promise(() => {});

/** Two peers on a real socket. Each serves a call by the handler of its name. */
async function pair(handlers) {
  const path = join(scratch(), "socket");
  const listener = createServer().listen(path);
  const near = createConnection(path);
  const [far] = await once(listener, "connection");
  listener.close();
  onTestFinished(() => [near, far].map((socket) => socket.destroy()));
  const serve = (call) => handlers[call.name](call);
  return { near, far, client: new Peer(near, serve), server: new Peer(far, serve) };
}

test("calls run side by side, in both directions", async () => {
  const { client, server } = await pair({ wait: never, echo: ({ params, context }) => [params, context] });
  client.call("wait").catch(() => {});
  expect(
    await Promise.all([client.call("echo", 1, { context: "a" }), server.call("echo", 2, { context: "b" })]),
  ).toEqual([
    [1, "a"],
    [2, "b"],
  ]);
});

test("an error keeps its code, a result too large is an error, and the connection goes on", async () => {
  const { client } = await pair({
    deny: () => Promise.reject(new HawserError("denied", "No.")),
    crash: () => null.property,
    flood: () => "x".repeat(LIMITS.frameBytes),
    fine: () => 1,
  });
  await expect(client.call("deny")).rejects.toMatchObject({ code: "denied", message: "No." });
  await expect(client.call("crash")).rejects.toMatchObject({ code: "internal" });
  await expect(client.call("flood")).rejects.toMatchObject({ code: "limit_exceeded" });
  expect(await client.call("fine")).toBe(1);
});

test("the serving side can tell an abort from a caller who is gone", async () => {
  const reasons = [];
  const wait = ({ signal }) => once(signal, "abort").then(() => reasons.push(signal.reason.code));
  const { client, near } = await pair({ wait });
  const controller = new AbortController();
  const calls = Promise.allSettled([client.call("wait", 0, { signal: controller.signal }), client.call("wait")]);
  controller.abort();
  await expect.poll(() => reasons).toEqual(["cancelled"]);
  near.destroy();
  await expect.poll(() => reasons).toEqual(["cancelled", "closed"]);
  expect((await calls).map(({ reason }) => reason.code)).toEqual(reasons);
});

test("items come in order, and the sender waits for a slow consumer", async () => {
  const steps = [];
  const count = async ({ emit }) => {
    for (const n of [1, 2]) await emit(n).then(() => steps.push(`sent ${n}`));
  };
  const { client } = await pair({ count, ping: () => 0 });
  await client.call("count", 0, { onItem: (n) => client.call("ping").then(() => steps.push(`took ${n}`)) });
  expect(steps).toEqual(["took 1", "sent 1", "took 2", "sent 2"]);
});

test("an answer is undone only if it is not received", async () => {
  const undo = vi.fn();
  const controller = new AbortController();
  const { client, server, near } = await pair({
    take: ({ params, unlessReceived }) => {
      unlessReceived(({ code }) => undo(params, code));
      if (params === "crossed") controller.abort();
      if (params === "lost") near.destroy();
    },
  });
  await client.call("take", "received");
  await client.call("take", "crossed", { signal: controller.signal }).catch(() => {});
  await client.call("take", "lost").catch(() => {});
  await server.closed;
  expect(undo.mock.calls).toEqual([
    ["crossed", "cancelled"],
    ["lost", "closed"],
  ]);
});

test("an undo that fails stops neither the other undos nor the connection", async () => {
  const undo = vi.fn();
  const controller = new AbortController();
  const take = ({ unlessReceived }) => {
    unlessReceived(() => null.property);
    unlessReceived(undo);
    controller.abort();
  };
  const { client } = await pair({ take, fine: () => 1 });
  await client.call("take", 0, { signal: controller.signal }).catch(() => {});
  expect(await client.call("fine")).toBe(1);
  expect(undo).toHaveBeenCalledOnce();
});

test("after a farewell, unanswered calls are known not to have started", async () => {
  const { client, server } = await pair({ wait: never });
  server.farewell();
  await expect(client.call("wait")).rejects.toMatchObject({ code: "keeper_retired" });
  await expect(client.call("wait")).rejects.toMatchObject({ code: "keeper_retired" });
});

test("a call that was delivered never passes for one that did not start, though its write fails", async () => {
  const { client, far } = await pair({ wait: never, launch: () => far.destroy() && never() });
  const large = "x".repeat(4 * MIB);
  // The last two wait behind the first, and are then written as one.
  const calls = [client.call("wait", large), client.call("launch"), client.call("wait", large)];
  expect((await Promise.allSettled(calls))[1].reason.code).toBe("closed");
});
