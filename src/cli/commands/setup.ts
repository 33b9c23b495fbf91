import { homedir } from "node:os";
import { parseArgs } from "node:util";
import { HawserError } from "../../protocol/errors.js";
import type { Host } from "../../setup/host.js";
import { hosts } from "../../setup/hosts/index.js";
import { isInstalled, isSetUp, type Proposal, proposeSetup, proposeUndo } from "../../setup/setup.js";
import { paint, printHelp } from "../print.js";

const NAMES = hosts.map(({ name }) => name).join(", ");

const HELP = `Usage: hawser setup [HOST…] [--dry-run] [--undo]

Makes Hawser the shell of your agents. With no HOST, it sets up each one that is installed.
The hosts are ${NAMES}. The last two get the MCP server alone.

  --dry-run  Show what would change, and change nothing
  --undo     Take out all that setup added
`;

const FLAGS = {
  "dry-run": { type: "boolean" },
  undo: { type: "boolean" },
  help: { type: "boolean", short: "h" },
} as const;

export async function main(args: string[]): Promise<number> {
  const { values, positionals } = parseArgs({ args, options: FLAGS, allowPositionals: true });
  if (values.help) return printHelp(HELP);
  const user = { home: homedir(), env: process.env };
  const [concerns, propose] = values.undo ? [isSetUp, proposeUndo] : [isInstalled, proposeSetup];
  const chosen =
    positionals.length > 0 ? [...new Set(positionals)].map(named) : hosts.filter((host) => concerns(host, user));
  if (chosen.length === 0) {
    if (values.undo) return printHelp("No host is set up.\n");
    throw new HawserError("unsupported", `No agent host is installed here. To set one up anyway, name it: ${NAMES}.`);
  }

  const proposals = chosen.map((host) => propose(host, user));
  for (const proposal of proposals) {
    if (!values["dry-run"]) proposal.commit();
    process.stdout.write(describe(proposal, user.home));
  }
  process.stdout.write(`${closingLine(proposals, values)}\n`);
  return 0;
}

function named(name: string): Host {
  const host = hosts.find((each) => each.name === name);
  if (host) return host;
  throw new HawserError("invalid_params", `There is no host "${name}". The hosts are ${NAMES}.`);
}

function describe({ host, summaries, differences }: Proposal, home: string): string {
  const short = (file: string): string => (file.startsWith(`${home}/`) ? `~${file.slice(home.length)}` : file);
  const files = differences.map(({ action, file }) => paint("dim", `${action} ${short(file)}`));
  return `${[paint("bold", host.title), ...summaries, ...files].join("\n  ")}\n\n`;
}

function closingLine(proposals: Proposal[], flags: { "dry-run"?: boolean; undo?: boolean }): string {
  if (proposals.every(({ differences }) => differences.length === 0)) return "Nothing needed to change.";
  if (flags["dry-run"]) return "This was a dry run, and nothing was changed.";
  if (flags.undo) return "Restart the hosts that are running: they still look for the shell that was taken out.";
  return "Restart the hosts that are running. hawser doctor checks each, and hawser setup --undo takes this out.";
}
