// What neither Node nor node-pty can do between fork and exec, a shell does on its way to the program.
import { shellQuote } from "../../protocol/quote.js";
import { type LaunchRequest, OWN_TERMINAL } from "../backend.js";
import { hasBash, wrappedInShell } from "../shell.js";
import { openMasters } from "./terminal.js";
import { findUtility } from "./utilities.js";

export function throughShell(program: string, { argv, env, io }: LaunchRequest): [string, readonly string[]] {
  // Outside macOS a child would inherit the other jobs' terminals. Only bash can name a descriptor above 9.
  const closes = process.platform !== "darwin" && hasBash() ? openMasters().map((fd) => `${fd}<&-`) : [];
  // node-pty tells the terminal's path only after it has taken the environment.
  const tty = io.kind === "terminal" && env.GPG_TTY === OWN_TERMINAL && findUtility("tty");
  if (closes.length === 0 && !tty) return [program, argv];

  // macOS takes these out of the environment of its own shell.
  const lost = Object.entries(env).filter(([name]) => /^DYLD_\w+$/.test(name));
  const steps = [
    ...lost.map(([name, value]) => `export ${name}=${shellQuote(value)}`),
    ...(tty ? [`GPG_TTY=$(${shellQuote(tty)})`] : []),
    `exec ${hasBash() ? "--" : ""} "$@" ${closes.join(" ")}`,
  ];
  const wrapped = wrappedInShell(steps.join("; "), argv);
  return [wrapped[0] as string, wrapped];
}
