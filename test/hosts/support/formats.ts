// The three streaming formats that the hosts speak. A reply is a tool call, or with none the model's last word.

const textOf = (content) =>
  typeof content === "string" ? content : content.map((part) => part.text ?? `[${part.type}]`).join("\n");

const anthropic = {
  serves: (url) => /\/messages(\?|$)/.test(url),
  tools: ({ tools = [] }) => tools.map(({ name }) => name),
  result({ messages }, id) {
    const found = messages.flatMap(({ content }) => content).find((part) => part.tool_use_id === id);
    return found && textOf(found.content ?? "");
  },
  reply(call) {
    const usage = { input_tokens: 1, output_tokens: 1 };
    const message = {
      id: `msg_${call?.id}`,
      type: "message",
      role: "assistant",
      model: "scripted",
      content: [],
      usage,
    };
    const [block, delta] = call
      ? [
          { type: "tool_use", id: call.id, name: call.name, input: {} },
          { type: "input_json_delta", partial_json: JSON.stringify(call.input) },
        ]
      : [
          { type: "text", text: "" },
          { type: "text_delta", text: "Done." },
        ];
    return [
      { type: "message_start", message },
      { type: "content_block_start", index: 0, content_block: block },
      { type: "content_block_delta", index: 0, delta },
      { type: "content_block_stop", index: 0 },
      { type: "message_delta", delta: { stop_reason: call ? "tool_use" : "end_turn" }, usage },
      { type: "message_stop" },
    ];
  },
};

const responses = {
  serves: (url) => url.endsWith("/responses"),
  tools: ({ tools = [] }) =>
    tools.flatMap(({ name, type, tools: inner }) => inner?.map((tool) => `${name}.${tool.name}`) ?? name ?? type),
  result({ input }, id) {
    const found = input.find((item) => item.call_id === id && item.type.endsWith("_output"));
    return found && textOf(found.output);
  },
  reply(call) {
    const [name, namespace] = call?.name.split(".").reverse() ?? [];
    const item = !call
      ? { type: "message", role: "assistant", content: [{ type: "output_text", text: "Done." }] }
      : typeof call.input === "string"
        ? { type: "custom_tool_call", call_id: call.id, name, input: call.input }
        : { type: "function_call", call_id: call.id, name, namespace, arguments: JSON.stringify(call.input) };
    const response = { id: `resp_${call?.id}` };
    return [
      { type: "response.created", response },
      { type: "response.output_item.done", item },
      { type: "response.completed", response },
    ];
  },
};

const gemini = {
  serves: (url) => url.includes(":streamGenerateContent"),
  tools: ({ tools = [] }) => tools.flatMap((group) => group.functionDeclarations ?? []).map(({ name }) => name),
  result({ contents }, id) {
    const found = contents.flatMap(({ parts }) => parts).find((part) => part.functionResponse?.id.endsWith(id));
    return found && Object.values(found.functionResponse.response).join("\n");
  },
  reply(call) {
    const part = call ? { functionCall: { id: call.id, name: call.name, args: call.input } } : { text: "Done." };
    return [{ candidates: [{ content: { role: "model", parts: [part] }, finishReason: "STOP" }] }];
  },
};

export const formats = [anthropic, responses, gemini];
