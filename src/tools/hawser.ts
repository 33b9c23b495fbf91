import { Client } from "../client/client.js";
import { createLink, type LinkSettings } from "../client/create-link.js";
import type { CallContext, Link } from "../client/link.js";
import type { Roles, Turn } from "./admission.js";
import type { Tool, ToolResult } from "./tool.js";
import { callAdmitted, Toolbox } from "./toolbox.js";

export interface ConnectOptions extends Omit<LinkSettings, "tools"> {
  /** Built-in tools by name, and the host's own. Default: `exec` and `process`. */
  tools?: (string | Tool)[];
  /** The host's own roles for subagents, each with the names of its tools. */
  roles?: Roles;
}

/** A connection to the keeper, and the tools that a model gets on it. */
export class Hawser extends Client {
  readonly #toolbox: Toolbox;

  constructor(link: Link, toolbox: Toolbox) {
    super(link);
    this.#toolbox = toolbox;
  }

  /** The tools that are admitted for this turn: by default, a chat turn. */
  tools(turn?: Turn): Tool[] {
    return this.#toolbox.admit(turn);
  }

  /** Carries out a model's call by the tool's name. A tool that the turn was not offered is refused. */
  async callTool(turn: Turn, name: string, input: unknown, context?: CallContext): Promise<ToolResult> {
    return callAdmitted(this.tools(turn), name, input, context);
  }

  override async close(): Promise<void> {
    await Promise.all([super.close(), this.#toolbox.close()]);
  }
}

/** Connects to the keeper, which is started if there is none. */
export async function connect({ roles, ...options }: ConnectOptions = {}): Promise<Hawser> {
  const { tools, ...rest } = options;
  const custom = Array.isArray(tools) ? tools.filter((tool) => typeof tool !== "string") : [];
  const names = Array.isArray(tools) ? tools.filter((tool) => typeof tool === "string") : tools;
  const link = createLink(names === undefined ? rest : { ...rest, tools: names }, "library");
  const settings = await link.open();
  try {
    return new Hawser(link, new Toolbox(link, settings, { custom, roles, host: rest, ephemeral: options.ephemeral }));
  } catch (error) {
    await link.close();
    throw error;
  }
}
