import { once } from "node:events";
import type { Server } from "@modelcontextprotocol/server";
import { StdioServerTransport, serveStdio } from "@modelcontextprotocol/server/stdio";
import type { Link } from "../client/link.js";
import { HawserError } from "../protocol/errors.js";
import { formatBytes, LIMITS } from "../protocol/limits.js";
import type { Turn } from "../tools/admission.js";
import { Toolbox, type ToolboxOptions } from "../tools/toolbox.js";
import { Approvals } from "./approvals.js";
import { httpConversations, stdioConversations } from "./conversation.js";
import { serveHttp } from "./http.js";
import { createServer } from "./server.js";
import { JobTasks } from "./tasks.js";

export interface HttpOptions {
  port: number;
  token: string;
  /** Where the token's owner finds it. */
  source: string;
}

export interface ServeOptions extends Pick<ToolboxOptions, "ephemeral" | "host"> {
  turn: Turn;
  http?: HttpOptions;
}

/** Answers the policy's questions for the link that is served. */
export const approvals: Approvals = new Approvals();

/** Serves the tools until stdin ends, or over HTTP until a signal. */
export async function serve(link: Link, { turn, http, ...options }: ServeOptions): Promise<void> {
  const toolbox = new Toolbox(link, await link.open(), { ...options, maxWaitMs: LIMITS.mcpWaitMs });
  const tools = toolbox.admit(turn);
  const tasks = tools.some(({ name }) => name === "process") ? new JobTasks(link) : undefined;
  const conversationOf = http ? httpConversations : stdioConversations(process.env);
  const newServer = (): Server => createServer({ tools, approvals, tasks, conversationOf });
  await (http ? overHttp(newServer, http) : overStdio(newServer));
  await Promise.all([link.close(), toolbox.close()]);
}

async function overStdio(newServer: () => Server): Promise<void> {
  const transport = new StdioServerTransport(process.stdin, process.stdout, { maxBufferSize: LIMITS.mcpRequestBytes });
  // Hosts keep a server's stderr as its log.
  serveStdio(newServer, { transport, onerror: ({ message }) => process.stderr.write(`hawser: ${message}\n`) });
  // The transport stops reading at the end of stdin, and at a request that is too large.
  await Promise.race([once(process.stdin, "end"), once(process.stdin, "pause")]);
  if (process.stdin.readableEnded || process.stdin.destroyed) return;
  const message = `A request is over the limit of ${formatBytes(LIMITS.mcpRequestBytes)}, so the server stops. Jobs go on.`;
  throw new HawserError("limit_exceeded", message);
}

async function overHttp(newServer: () => Server, { port, token, source }: HttpOptions): Promise<void> {
  const { url, close } = await serveHttp(newServer, port, token);
  process.stderr.write(`Serving MCP at ${url} with the bearer token in ${source}\n`);
  await Promise.race([once(process, "SIGINT"), once(process, "SIGTERM")]);
  await close();
}
