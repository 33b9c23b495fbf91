import { randomUUID } from "node:crypto";
import { type Server, WebStandardStreamableHTTPServerTransport as Transport } from "@modelcontextprotocol/server";
import { LIMITS } from "../protocol/limits.js";

/** Clients seldom end their sessions. One that finds its own gone starts another. */
const MAX_SESSIONS = 256;

/** The 2025 protocol over HTTP. It needs sessions for cancellation and elicitation, and the SDK's fallback keeps none. */
export class LegacySessions {
  readonly #newServer: () => Server;
  /** The least recently used comes first. */
  readonly #sessions = new Map<string, Transport>();

  constructor(newServer: () => Server) {
    this.#newServer = newServer;
  }

  async fetch(request: Request): Promise<Response> {
    const id = request.headers.get("mcp-session-id");
    if (id === null) return (await this.#start()).handleRequest(request);
    const transport = this.#sessions.get(id);
    if (!transport) {
      const error = { code: -32001, message: "Session not found" };
      return Response.json({ jsonrpc: "2.0", id: null, error }, { status: 404 });
    }
    this.#sessions.delete(id);
    this.#sessions.set(id, transport);
    return transport.handleRequest(request);
  }

  async close(): Promise<void> {
    await Promise.all([...this.#sessions.values()].map((transport) => transport.close()));
  }

  async #start(): Promise<Transport> {
    const transport: Transport = new Transport({
      maxRequestBodySize: LIMITS.mcpRequestBytes,
      sessionIdGenerator: randomUUID,
      onsessioninitialized: async (id) => {
        const [oldest] = this.#sessions.set(id, transport).values();
        if (this.#sessions.size > MAX_SESSIONS) await oldest?.close();
      },
    });
    transport.onclose = () => this.#sessions.delete(transport.sessionId ?? "");
    await this.#newServer().connect(transport);
    return transport;
  }
}
