import assert from "node:assert/strict";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { DESKTOP_COMMANDER, OFFLINE, PEER_NODE } from "./needs.js";
import { CLI, type World } from "./world.js";

/**
 * It runs `python3 --version` for each telemetry event, sent or not, and a version manager's shim takes 50 ms over that.
 * With bash as the shell, it would read the login profile for each command.
 */
const DESKTOP_COMMANDER_AT_ITS_BEST = {
  PATH: `/usr/bin:${process.env.PATH}`,
  SHELL: "/bin/sh",
  DESKTOP_COMMANDER_DISABLE_TELEMETRY: "1",
};

export interface Answer {
  text: string;
  structured?: Record<string, unknown>;
}

/** An MCP server on stdio, as the official client sees it. */
export class McpServer implements AsyncDisposable {
  readonly #client = new Client({ name: "bench", version: "1" });

  static hawser(world: World): Promise<McpServer> {
    return new McpServer().#start([process.execPath, CLI, "mcp"], world);
  }

  /** On the same Node and in the same confinement as Desktop Commander, so that both pay for it. */
  static offlineHawser(world: World): Promise<McpServer> {
    return new McpServer().#start(["unshare", ...OFFLINE, PEER_NODE, CLI, "mcp"], world);
  }

  /** It sends telemetry and fetches a browser as it starts, so it gets no network, and the world as its home. */
  static desktopCommander(world: World): Promise<McpServer> {
    const argv = ["unshare", ...OFFLINE, PEER_NODE, DESKTOP_COMMANDER, "--no-onboarding"];
    return new McpServer().#start(argv, world);
  }

  async call(name: string, input: Record<string, unknown>): Promise<Answer> {
    const { content, structuredContent, _meta, isError } = await this.#client.callTool({ name, arguments: input });
    const text = content.map((part) => (part.type === "text" ? part.text : "")).join("");
    assert(!isError, text);
    return { text, structured: (_meta?.["hawser/result"] ?? structuredContent) as Answer["structured"] };
  }

  async tools(): Promise<{ name: string }[]> {
    return (await this.#client.listTools()).tools;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#client.close();
  }

  async #start([command = "", ...args]: string[], { dir, env }: World): Promise<this> {
    // As MCP hosts do, this passes on only a few variables.
    const { HOME = "", HAWSER_HOME = "", HAWSER_SCOPE = "" } = env;
    const passed = { HOME, HAWSER_HOME, HAWSER_SCOPE, ...DESKTOP_COMMANDER_AT_ITS_BEST };
    await this.#client.connect(new StdioClientTransport({ command, args, cwd: dir, env: passed, stderr: "ignore" }));
    return this;
  }
}
