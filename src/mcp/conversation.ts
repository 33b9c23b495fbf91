// Which reader an MCP call is for. Where the host says, it is the conversation that its own shell names too.
import { randomUUID } from "node:crypto";
import type { Server, ServerContext } from "@modelcontextprotocol/server";

/** These hosts have one conversation to a process, and their shell knows it by that pid. */
const BY_PROCESS = /^(opencode|gemini-cli)/;

export type ConversationOf = (server: Server, context: ServerContext) => string | undefined;

/** Clients of the stateless protocol cannot be told apart, and share a reader. */
export const httpConversations: ConversationOf = (_, context) =>
  codexThread(context) ?? (context.sessionId && `mcp:${context.sessionId}`);

export function stdioConversations({ CLAUDE_CODE_SESSION_ID, AI_AGENT = "" }: NodeJS.ProcessEnv): ConversationOf {
  // A server that the model's own command starts inherits the variable, and serves some other client.
  const own = (!AI_AGENT.endsWith("_agent") && CLAUDE_CODE_SESSION_ID) || `mcp:${randomUUID()}`;
  return (server, context) =>
    codexThread(context) ?? (BY_PROCESS.test(server.getClientVersion()?.name ?? "") ? `pid:${process.ppid}` : own);
}

function codexThread({ mcpReq }: ServerContext): string | undefined {
  const threadId = mcpReq._meta?.threadId;
  return typeof threadId === "string" && threadId !== "" ? threadId : undefined;
}
