import { stripVTControlCharacters } from "node:util";
import type { Locator, Page } from "playwright-core";
import { z } from "zod";
import type { CallContext } from "../../client/link.js";
import { HawserError, isHawserError, messageOf } from "../../protocol/errors.js";
import { DEFAULT_OUTPUT_BYTES, KIB, LIMITS } from "../../protocol/limits.js";
import { createRedactor } from "../../secrets/redactor.js";
import { parseValue } from "../../settings/documents.js";
import type { Settings } from "../../settings/settings.js";
import { firstBytes } from "../../text/budget.js";
import { type ToolResult, withoutNulls } from "../tool.js";
import { elementsWithSecrets, type Redact } from "./secrets.js";
import type { Tab, Tabs } from "./tabs.js";

const WAIT_MS = 10_000;

const element = {
  role: z.string().regex(/^[a-z]+$/, "expected a role from the tree, such as button"),
  name: z.string().optional(),
  nth: z.int().min(1).optional(),
};
const anyElement = { ...element, role: element.role.optional() };
const base = z.strictObject({ waitMs: z.int().min(1).max(LIMITS.mcpWaitMs).default(WAIT_MS) });

const schema = z.discriminatedUnion("action", [
  base.extend({
    action: z.literal("navigate"),
    url: z.url({ protocol: /^https?$/, error: "expected an address that begins with http:// or https://" }),
  }),
  base.extend({ action: z.literal("snapshot") }),
  base.extend({ action: z.literal("click"), ...element }),
  base.extend({ action: z.literal("fill"), ...element, text: z.string() }),
  base.extend({ action: z.literal("press"), ...anyElement, key: z.string() }),
  base
    .extend({ action: z.literal("wait"), ...anyElement, text: z.string().optional() })
    .refine(({ role, text }) => (role ?? text) !== undefined, "wait needs text or role"),
]);

type Action = z.infer<typeof schema>;
type Target = z.infer<z.ZodObject<typeof anyElement>>;

export async function browse(
  tabs: Tabs,
  input: unknown,
  context: CallContext,
  settings: Settings,
): Promise<ToolResult> {
  const action = parseValue(schema, withoutNulls(input), "parameters for browser");
  return reporting(settings, context, async (redact) => {
    const { conversationId } = context;
    const { page } = await (action.action === "navigate" ? tabs.open(conversationId) : tabs.current(conversationId));
    page.setDefaultTimeout(action.waitMs);
    const status = await perform(page, action);
    return describe(
      await tabs.current(conversationId),
      status,
      redact,
      settings.maxOutputBytes ?? DEFAULT_OUTPUT_BYTES,
    );
  });
}

export function screenshotPage(tabs: Tabs, context: CallContext, settings: Settings): Promise<ToolResult> {
  return reporting(settings, context, async (redact) => {
    const { page } = await tabs.current(context.conversationId);
    const mask = await elementsWithSecrets(page, redact);
    const image = (await page.screenshot({ mask, timeout: WAIT_MS })).toString("base64");
    const url = redact(page.url());
    return { text: `A picture of ${url}`, details: { url }, isError: false, image };
  });
}

/** Gives the HTTP status of a navigation. */
async function perform(page: Page, action: Action): Promise<number | undefined> {
  if (action.action === "navigate") return (await page.goto(action.url))?.status();
  if (action.action === "click") await locate(page, action).click();
  else if (action.action === "fill") await locate(page, action).fill(action.text);
  else if (action.action === "press") await (action.role ? locate(page, action) : page.keyboard).press(action.key);
  else if (action.action === "wait") {
    const { role, text = "" } = action;
    const matches = role ? locate(page, action).filter({ hasText: text }) : page.getByText(text);
    await matches.filter({ visible: true }).first().waitFor();
  }
  return undefined;
}

function locate(page: Page, { role, name, nth }: Target): Locator {
  const matches = page.getByRole(role as Parameters<Page["getByRole"]>[0], { name, exact: true });
  return nth === undefined ? matches : matches.nth(nth - 1);
}

async function describe(tab: Tab, status: number | undefined, redact: Redact, budget: number): Promise<ToolResult> {
  const { page, problems } = tab;
  await page.waitForLoadState("domcontentloaded");
  const tree = redact(await page.locator(":root").ariaSnapshot({ timeout: WAIT_MS }));
  const snapshot = firstBytes(tree, budget);
  const note =
    snapshot === tree ? undefined : `The tree is cut after ${budget} of its ${Buffer.byteLength(tree)} bytes.`;
  const [url = "", title = ""] = [page.url(), await page.title()].map((text) => redact(text).slice(0, KIB));
  const errors = problems.splice(0).map((problem) => redact(problem).slice(0, KIB / 2));
  const heading = [title, url, status !== undefined && `(HTTP ${status})`].filter(Boolean).join(" ");
  return {
    text: [heading, snapshot, note, ...errors.map((error) => `Page error: ${error}`)].filter(Boolean).join("\n"),
    details: {
      url,
      title,
      ...(status && { status }),
      snapshot,
      ...(errors.length > 0 && { errors }),
      ...(note && { note }),
    },
    isError: false,
  };
}

/** Redacts as a job's output is, ends at an abort, and words Playwright's errors for the model. */
async function reporting(
  settings: Settings,
  { signal }: CallContext,
  work: (redact: Redact) => Promise<ToolResult>,
): Promise<ToolResult> {
  const redactor = createRedactor({ redact: settings.redact, env: process.env as Record<string, string> });
  let abort = (): void => {};
  const aborted = new Promise<never>((_, reject) => {
    abort = () => reject(new HawserError("cancelled", "The call was aborted."));
  });
  signal?.addEventListener("abort", abort);
  if (signal?.aborted) abort();
  try {
    return await Promise.race(signal?.aborted ? [aborted] : [aborted, work((text) => redactor.text(text))]);
  } catch (error) {
    if (isHawserError(error)) throw error;
    const message = redactor.text(stripVTControlCharacters(messageOf(error))).slice(0, KIB);
    const advice = message.includes("strict mode violation") ? "\nChoose one with nth." : "";
    throw new HawserError("invalid_params", `The browser could not do that. ${message.trim()}${advice}`);
  } finally {
    signal?.removeEventListener("abort", abort);
  }
}
