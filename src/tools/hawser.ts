import { Client } from "../client/client.js";
import { createLink, type LinkSettings } from "../client/create-link.js";
import type { Link } from "../client/link.js";
import { execTool, processTool } from "./job-tools.js";
import type { Tool } from "./tool.js";

export type ConnectOptions = LinkSettings;

/** A connection to the keeper, and the tools that a model gets on it. */
export class Hawser extends Client {
  readonly #tools: Tool[];

  constructor(link: Link, tools: Tool[]) {
    super(link);
    this.#tools = tools;
  }

  tools(): Tool[] {
    return this.#tools;
  }
}

/** Connects to the keeper, which is started if there is none. */
export async function connect(options: ConnectOptions = {}): Promise<Hawser> {
  const link = createLink(options, "library");
  await link.open();
  return new Hawser(link, options.ephemeral ? [execTool(link)] : [execTool(link), processTool(link)]);
}
