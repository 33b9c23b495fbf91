import { once } from "node:events";
import { createServer } from "node:net";
import { networkInterfaces } from "node:os";
import { expect, onTestFinished, test } from "vitest";
import { describeBackends } from "./harness.js";

const loopbacks = Object.values(networkInterfaces())
  .flat()
  .map(({ address }) => address)
  .filter((address) => ["127.0.0.1", "::1"].includes(address));

describeBackends((_, backend) => {
  test.each(loopbacks)("sees a port on %s while it listens", async (host) => {
    let connections = 0;
    const server = createServer((socket) => {
      connections++;
      socket.destroy();
    }).listen(0, host);
    onTestFinished(() => server.close());
    await once(server, "listening");
    const { port } = server.address();

    expect((await backend.listeners(port)).has(port)).toBe(true);
    await once(server.close(), "close");
    expect((await backend.listeners(port)).has(port)).toBe(false);
    if (backend.name === "linux") expect(connections).toBe(0);
  });
});
