import { MockLanguageModelV3 } from "ai/test";

/**
 * Stands in for a model, so that the example needs no account. Each step gets the text of the last tool result, and
 * gives either a call, as `{ toolName: input }`, or the final answer.
 */
export function scriptedModel(steps) {
  let taken = 0;
  return new MockLanguageModelV3({
    async doGenerate({ prompt }) {
      const move = steps[taken++](lastResult(prompt)?.value);
      const done = typeof move === "string";
      return {
        content: [done ? { type: "text", text: move } : toolCall(`call-${taken}`, move)],
        finishReason: { unified: done ? "stop" : "tool-calls" },
        usage: { inputTokens: {}, outputTokens: {} },
        warnings: [],
      };
    },
  });
}

export function lastResult(prompt) {
  return prompt.findLast(({ role }) => role === "tool")?.content.at(-1).output;
}

function toolCall(toolCallId, move) {
  const [[toolName, input]] = Object.entries(move);
  return { type: "tool-call", toolCallId, toolName, input: JSON.stringify(input) };
}
