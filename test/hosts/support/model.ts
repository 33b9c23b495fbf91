import { EventEmitter, once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { formats } from "./formats.js";

/** A model whose every move is the test's. It listens on a Unix socket, which reaches into a network namespace. */
export class ScriptedModel {
  /** The host's latest request, which waits for its reply. */
  #turn;
  #calls = 0;
  #turns = new EventEmitter();
  #server = createServer((request, response) => this.#serve(request, response));

  constructor(socket) {
    this.#server.listen(socket);
  }

  /** The names of the tools that the host offers. */
  get tools() {
    return this.#turn.format.tools(this.#turn.body);
  }

  /** All that the model was last sent. */
  get request() {
    return JSON.stringify(this.#turn.body);
  }

  nextTurn() {
    return once(this.#turns, "turn");
  }

  /** Calls a tool, and gives the text that the host sends back. */
  async call(name, input) {
    const id = `call_${++this.#calls}_`;
    this.#turn.reply({ id, name, input });
    await this.nextTurn();
    return this.#turn.format.result(this.#turn.body, id);
  }

  /** Says that the work is done, now and to every later request. */
  finish() {
    this.#turns.on("turn", () => this.#turn.reply());
    this.#turn.reply();
  }

  /** Rejects whatever waits for the host. */
  close(reason) {
    if (this.#turns.listenerCount("error") > 0) this.#turns.emit("error", reason);
    this.#server.close().closeAllConnections();
  }

  async #serve(request, response) {
    const format = formats.find(({ serves }) => serves(request.url));
    if (!format) return response.writeHead(404).end();
    const body = JSON.parse(await text(request));
    const reply = (call) => {
      const events = format
        .reply(call)
        .map((event) => `${event.type ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`);
      response.writeHead(200, { "content-type": "text/event-stream" }).end(events.join(""));
    };
    // A request with no tools is the host's own business, such as a title for the conversation.
    if (format.tools(body).length === 0) return reply();
    this.#turn = { format, body, reply };
    this.#turns.emit("turn");
  }
}
