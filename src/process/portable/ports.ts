import { execFile } from "node:child_process";
import { connect } from "node:net";
import { promisify } from "node:util";
import type { Listeners } from "../backend.js";
import { findProgram } from "../find-program.js";
import { UTILITY_OPTIONS } from "./utilities.js";

const LISTERS = [
  { name: "ss", args: ["-ltn"] },
  { name: "netstat", args: process.platform === "darwin" ? ["-an", "-p", "tcp"] : ["-ltn"] },
];

/** A connection would use up a server that accepts only one, and a trial bind could take the port from the job. */
export async function listeners(port?: number): Promise<Listeners> {
  const lister = LISTERS.find(({ name }) => findProgram(name, UTILITY_OPTIONS.env.PATH, "/"));
  if (!lister) {
    const listens = port !== undefined && ((await accepts("127.0.0.1", port)) || (await accepts("::1", port)));
    return new Map(listens ? [[port, ""]] : []);
  }
  const { stdout } = await promisify(execFile)(lister.name, lister.args, UTILITY_OPTIONS);
  const lines = stdout.split("\n").filter((line) => line.includes("LISTEN"));
  return new Map(lines.map((line) => [Number(/[.:](\d+)\s/.exec(line)?.[1]), ""]));
}

function accepts(host: string, port: number): Promise<boolean> {
  return new Promise((resolve) => {
    const socket = connect({ host, port }, () => {
      socket.destroy();
      resolve(true);
    }).on("error", () => resolve(false));
  });
}
