import { connect } from "node:net";
import type { Listener, Listeners } from "../backend.js";
import { byPort } from "../ports.js";
import { marksOf } from "./tree.js";
import { findUtility, runUtilityAsync } from "./utilities.js";

interface Lister {
  name: string;
  args: string[];
  /** Matches a listener's line. */
  row: RegExp;
  /** Matches any listing that can be believed. Where it may not read the sockets, netstat lists none and does not fail. */
  works: RegExp;
}

const ENDPOINT = String.raw`\[?(?<address>[\da-f.:*]+)(?:%\w+)?\]?(?:%\w+)?[.:](?<port>\d+) `;
const SS = new RegExp(String.raw`^LISTEN +\d+ +\d+ +${ENDPOINT}(?:.*?\(\("(?<name>.*?)",pid=(?<pid>\d+))?`, "gm");
const NETSTAT = new RegExp(String.raw`^tcp\d* +\d+ +\d+ +${ENDPOINT}.*LISTEN`, "gm");
const LSOF = new RegExp(String.raw`^(?<name>\S+) +(?<pid>\d+) .* TCP ${ENDPOINT}\(LISTEN\)`, "gm");

/** These see every listener. */
const LISTERS: Lister[] = [
  { name: "ss", args: ["-ltn"], row: SS, works: /\S/ },
  {
    name: "netstat",
    args: process.platform === "darwin" ? ["-an", "-p", "tcp"] : ["-ltn"],
    row: NETSTAT,
    works: /^tcp/m,
  },
];
/** These name the processes that this one may look into. */
const OWNER_LISTERS: Lister[] = [
  { name: "ss", args: ["-ltnp"], row: SS, works: /\S/ },
  { name: "lsof", args: ["-nPw", "-iTCP", "-sTCP:LISTEN"], row: LSOF, works: /\S/ },
];

/** By pid, for the processes that listened at the latest look. It spares most looks the cost of `ps`. */
let knownMarks = new Map<number, number[]>();

export async function listeners(port?: number): Promise<Listeners> {
  return byPort(await sockets(port));
}

export async function ownedListeners(port?: number): Promise<Listener[]> {
  const all = (await sockets(port)).filter((listener) => (port ?? listener.port) === listener.port);
  if (all.length === 0) return [];
  const named = all.every(({ owner }) => owner) ? all : await list(OWNER_LISTERS);
  const owners = (named ?? []).filter(({ owner }) => owner);
  const pids = owners.flatMap(({ owner }) => owner?.pid ?? []);
  if (!pids.every((pid) => knownMarks.has(pid))) {
    knownMarks = new Map(marksOf(pids).map((marks, index) => [pids[index] as number, marks]));
  }
  for (const { owner } of owners) if (owner) owner.marks = knownMarks.get(owner.pid) ?? [];
  const [listening, owned] = [byPort(all), byPort(owners)];
  return [...owners.filter(({ port }) => listening.has(port)), ...all.filter(({ port }) => !owned.has(port))];
}

/** Connecting comes last, since it uses up a server that accepts only once. A trial bind could take the job's port. */
async function sockets(port?: number): Promise<Listener[]> {
  const listed = await list(LISTERS);
  if (listed) return listed;
  const own = (await list(OWNER_LISTERS)) ?? [];
  if (port === undefined || byPort(own).has(port)) return own;
  for (const address of ["127.0.0.1", "::1"]) if (await accepts(address, port)) return [{ port, address, socket: "" }];
  return [];
}

/** Nothing if none of these programs works here. */
async function list(listers: Lister[]): Promise<Listener[] | undefined> {
  for (const lister of listers) {
    const listing = findUtility(lister.name) ? await runUtilityAsync(lister.name, lister.args) : "";
    if (!lister.works.test(listing)) continue;
    return Array.from(listing.matchAll(lister.row), ({ groups: { address = "", port, name = "", pid } = {} }) => ({
      port: Number(port),
      address,
      socket: "",
      owner: pid === undefined ? undefined : { pid: Number(pid), name, marks: [] },
    }));
  }
  return undefined;
}

function accepts(host: string, port: number): Promise<boolean> {
  return new Promise((resolve) => {
    const socket = connect({ host, port }, () => {
      socket.destroy();
      resolve(true);
    }).on("error", () => resolve(false));
  });
}
