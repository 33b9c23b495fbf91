import { randomUUID } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import {
  acceptedContent,
  type InputRequiredResult,
  inputRequired,
  type ServerContext,
} from "@modelcontextprotocol/server";
import type { ApprovalRequest, Approve } from "../settings/settings.js";

type Answer = Awaited<ReturnType<Approve>>;

const ANSWERS = ["once", "always", "no"] as const;
const MAX_OPEN_QUESTIONS = 64;

interface Attempt {
  canAsk: boolean;
  /** What the user has been shown and has answered, if this attempt is the repeat. */
  answered?: { question: ApprovalRequest; answer: Answer };
  unanswered?: ApprovalRequest;
}

/**
 * Puts the policy's questions to the user. In MCP a call ends with its question and is repeated with the answer, so the
 * first attempt is refused, and the answer counts only if the repeat raises the very question that was shown.
 */
export class Approvals {
  readonly #attempts = new Map<string, Attempt>();
  readonly #open = new Map<string, ApprovalRequest>();

  readonly approve = async ({ origin, ...question }: ApprovalRequest): Promise<Answer> => {
    const attempt = this.#attempts.get(origin?.effectId ?? "");
    if (!attempt?.canAsk) throw new Error("this MCP client does not support elicitation");
    if (isDeepStrictEqual(attempt.answered?.question, question)) return attempt.answered?.answer ?? "no";
    attempt.unanswered = question;
    return "no";
  };

  /** Runs a call, whose launches must carry the given `effectId`. Gives its result, or else the question it raised. */
  async attempt<Result>(
    context: ServerContext,
    canAsk: boolean,
    call: (effectId: string) => Promise<Result>,
  ): Promise<Result | InputRequiredResult> {
    const effectId = randomUUID();
    const attempt: Attempt = { canAsk, answered: this.#takeAnswer(context) };
    this.#attempts.set(effectId, attempt);
    const result = await call(effectId).finally(() => this.#attempts.delete(effectId));
    return attempt.unanswered ? this.#ask(effectId, attempt.unanswered) : result;
  }

  #takeAnswer({ mcpReq }: ServerContext): Attempt["answered"] {
    const ticket = mcpReq.requestState<string>() ?? "";
    const question = this.#open.get(ticket);
    this.#open.delete(ticket);
    const given = acceptedContent(mcpReq.inputResponses, "approval")?.answer;
    return question && { question, answer: ANSWERS.find((answer) => answer === given) ?? "no" };
  }

  #ask(ticket: string, question: ApprovalRequest): InputRequiredResult {
    this.#open.set(ticket, question);
    const [oldest = ""] = this.#open.keys();
    if (this.#open.size > MAX_OPEN_QUESTIONS) this.#open.delete(oldest);
    const approval = inputRequired.elicit({
      message: wording(question),
      requestedSchema: {
        type: "object",
        properties: { answer: { type: "string", title: "Run it?", enum: [...ANSWERS] } },
        required: ["answer"],
      },
    });
    return inputRequired({ requestState: ticket, inputRequests: { approval } });
  }
}

function wording({ command, cwd, env, stdin, reason }: ApprovalRequest): string {
  const indented = (text: string): string => text.replace(/^/gm, "    ");
  const variables = Object.entries(env).map(([name, value]) => `${name}=${JSON.stringify(value)}`);
  const message = [
    `Run this command in ${JSON.stringify(cwd)}?`,
    indented(command),
    variables.length > 0 && `With these variables:\n${indented(variables.join("\n"))}`,
    stdin && `With this input:\n${indented(stdin)}`,
    `You are asked because ${reason}.`,
  ].filter(Boolean);
  // Control and direction characters could make one command look like another.
  return message
    .join("\n\n")
    .replace(/(?![\n\t])[\p{Cc}\p{Cf}]/gu, (mark) => `\\u{${mark.codePointAt(0)?.toString(16)}}`);
}
