import {
  CLIENT_CAPABILITIES_META_KEY,
  type ClientCapabilities,
  McpServer,
  type Server,
  type ServerContext,
} from "@modelcontextprotocol/server";
import { packageVersion } from "../protocol/package.js";
import type { Tool } from "../tools/tool.js";
import { callAdmitted } from "../tools/toolbox.js";
import type { Approvals } from "./approvals.js";
import type { ConversationOf } from "./conversation.js";
import { definitionOf, instructionsFor } from "./definitions.js";
import { toMcp } from "./results.js";
import type { JobTasks } from "./tasks.js";

const PROGRESS_EVERY_MS = 5000;

/** What all of a process's servers share: over HTTP there is one for each session or request. */
const MAX_NAME_CHARS = 100;

interface Offer {
  tools: Tool[];
  approvals: Approvals;
  conversationOf: ConversationOf;
  /** Absent where no job can be handed back. */
  tasks?: JobTasks;
}

/** An MCP server that offers these tools. The tools check their own input, so that every interface words errors alike. */
export function createServer({ tools, approvals, tasks, conversationOf }: Offer): Server {
  const { server } = new McpServer(
    { name: "hawser", version: packageVersion() },
    { instructions: instructionsFor(tools), extensions: tasks ? [tasks.extension()] : [] },
  );
  server.registerCapabilities({ tools: {} });
  server.setRequestHandler("tools/list", () => ({ tools: tools.map(definitionOf) }));
  server.setRequestHandler("tools/call", ({ params: { name, arguments: input = {} } }, context) => {
    const progress = reportProgress(context);
    const answer = approvals.attempt(context, canAsk(server, context), async (effectId) => {
      const asker = {
        agentId: server.getClientVersion()?.name.slice(0, MAX_NAME_CHARS),
        conversationId: conversationOf(server, context),
      };
      const from = { signal: context.mcpReq.signal, effectId, ...asker };
      const call = (given: unknown) => callAdmitted(tools, name, given, from);
      return name === "exec" && tasks?.suits(input, context)
        ? tasks.run(input, context, call)
        : toMcp(await call(input));
    });
    return answer.finally(() => clearInterval(progress));
  });
  return server;
}

/** The 2026 protocol states the client's capabilities in each request, and the 2025 one at the start. */
function canAsk(server: Server, { mcpReq }: ServerContext): boolean {
  const envelope = mcpReq.envelope as Record<string, ClientCapabilities | undefined> | undefined;
  const { elicitation } = envelope?.[CLIENT_CAPABILITIES_META_KEY] ?? server.getClientCapabilities() ?? {};
  return elicitation !== undefined && (elicitation.form !== undefined || elicitation.url === undefined);
}

function reportProgress({ mcpReq }: ServerContext): NodeJS.Timeout | undefined {
  const progressToken = mcpReq._meta?.progressToken;
  if (progressToken === undefined) return undefined;
  let seconds = 0;
  return setInterval(() => {
    seconds += PROGRESS_EVERY_MS / 1000;
    const params = { progressToken, progress: seconds, message: `Waiting, ${seconds} s so far` };
    mcpReq.notify({ method: "notifications/progress", params }).catch(() => {});
  }, PROGRESS_EVERY_MS);
}
