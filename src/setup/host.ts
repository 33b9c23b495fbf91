import type { Change } from "./changes.js";
import type { Installation } from "./installation.js";

export type Variables = Readonly<Record<string, string | undefined>>;

/** All that is particular to one agent host. */
export interface Host {
  /** As `hawser setup` takes it. */
  name: string;
  title: string;
  /** The host counts as installed if this program is on the PATH, or its directory exists. */
  program: string;
  /** Where it keeps the user's settings. */
  directory(home: string, env: Variables): string;
  /** Throws if the host cannot be set up without losing something of the user's. */
  plan(context: Context): Feature[];
  /** Absent for a host that only gets the MCP server. */
  shell?: HostShell;
}

export interface Context {
  home: string;
  env: Variables;
  /** The host's directory. */
  directory: string;
  /** Hawser's own directory inside it. What is there outlives Hawser, so that the host keeps its shell. */
  own: string;
  hawser: Installation;
  /** The paths of what a directory holds, if it exists. */
  files(directory: string): string[];
  /** A file's text, as it is without Hawser's changes. */
  text(file: string): string | undefined;
  /** Likewise, a value in a JSON or TOML file. */
  read(file: string, key: string[]): unknown;
}

/** One thing that the user gains, or is told that they do not. */
export interface Feature {
  summary: string;
  changes: Change[];
}

/** What the host's model is shown uncut. */
export interface Cut {
  /** Whatever the model and the exit code. */
  bytes: number;
  lines?: number;
  /** Where more of a success may be shown. */
  successBytes?: number;
}

/** How the host runs its model's commands. */
export interface HostShell {
  cut: Cut;
  conversation(env: Variables): string | undefined;
  /** Not every system shows a process that it is confined, and a keeper would run the command outside. */
  isSandboxed?(env: Variables): boolean;
  /** Takes apart the script that the host puts around a command. Nothing, if it has another shape. */
  unwrap?(script: string): Unwrapped | undefined;
  /** Runs a command as the host would, through the script that stands in for its shell. For `hawser doctor`. */
  probe(script: string, command: string): { argv: string[]; env?: Variables };
}

export interface Unwrapped {
  /** As the model wrote it. */
  command: string;
  /** The file in which the script reports to the host. */
  report: string;
}
