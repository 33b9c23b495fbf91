// Runs a host inside a new network namespace, where loopback leads to the scripted model and nothing leads out.
// Usage: loopback.mjs SOCKET PORT PROGRAM ARGUMENT…
import { execFileSync, spawn } from "node:child_process";
import { connect, createServer } from "node:net";
import { pipeline } from "node:stream";

const [socket, port, program, ...args] = process.argv.slice(2);

execFileSync("ip", ["link", "set", "lo", "up"], { env: { PATH: "/usr/sbin:/usr/bin:/sbin:/bin" } });
createServer((client) => pipeline(client, connect(socket), client, () => {})).listen(Number(port), "127.0.0.1", () => {
  spawn(program, args, { stdio: "inherit" }).on("exit", (code) => process.exit(code ?? 1));
});
