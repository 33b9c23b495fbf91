import type { Browser, BrowserContext, Page } from "playwright-core";
import { HawserError } from "../../protocol/errors.js";
import { launchChromium } from "./chromium.js";

const MAX_CONVERSATIONS = 16;
const MAX_PROBLEMS = 10;

export interface Tab {
  page: Page;
  /** The page's errors since they were last reported. They are whole, because a secret cut in two is not masked. */
  problems: string[];
}

interface Session {
  context: BrowserContext;
  problems: string[];
}

/** One browser, started on first use, in which each conversation has its own cookies and page. */
export class Tabs {
  #browser: Promise<Browser> | undefined;
  readonly #sessions = new Map<string, Promise<Session>>();

  async open(conversation = ""): Promise<Tab> {
    const session = this.#sessions.get(conversation) ?? this.#newSession();
    // A map keeps the order of insertion, so the first is the one least recently opened.
    this.#sessions.delete(conversation);
    this.#sessions.set(conversation, session);
    await this.#closeOldest();
    const { context, problems } = await session;
    return { page: context.pages().at(-1) ?? (await context.newPage()), problems };
  }

  /** The newest page, so that a link which opens a window is followed. */
  async current(conversation = ""): Promise<Tab> {
    const session = await this.#sessions.get(conversation);
    const page = session?.context.pages().at(-1);
    if (session && page) return { page, problems: session.problems };
    throw new HawserError("invalid_params", "No page is open. Use the browser's navigate action first.");
  }

  async close(): Promise<void> {
    const browser = await this.#browser?.catch(() => undefined);
    await browser?.close();
  }

  async #newSession(): Promise<Session> {
    this.#browser ??= this.#launch();
    const context = await (await this.#browser).newContext({ acceptDownloads: false });
    const problems: string[] = [];
    const note = (problem: string): void => {
      if (problems.length < MAX_PROBLEMS) problems.push(problem);
    };
    context.on("weberror", (error) => note(String(error.error())));
    context.on("console", (message) => {
      if (message.type() === "error" && !message.location().url.endsWith("/favicon.ico")) note(message.text());
    });
    return { context, problems };
  }

  async #launch(): Promise<Browser> {
    const forget = (): void => {
      this.#browser = undefined;
      this.#sessions.clear();
    };
    try {
      return (await launchChromium()).on("disconnected", forget);
    } catch (error) {
      forget();
      throw error;
    }
  }

  async #closeOldest(): Promise<void> {
    const [oldest] = this.#sessions;
    if (!oldest || this.#sessions.size <= MAX_CONVERSATIONS) return;
    this.#sessions.delete(oldest[0]);
    await (await oldest[1]).context.close();
  }
}
