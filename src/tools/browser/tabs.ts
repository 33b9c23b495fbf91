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

interface Profile {
  context: BrowserContext;
  problems: string[];
}

/** One browser, started on first use, in which each conversation has its own cookies and page. */
export class Tabs {
  #browser: Promise<Browser> | undefined;
  readonly #profiles = new Map<string, Promise<Profile>>();

  async open(conversation = ""): Promise<Tab> {
    const profile = this.#profiles.get(conversation) ?? this.#newProfile();
    // A map keeps the order of insertion, so the first is the one least recently opened.
    this.#profiles.delete(conversation);
    this.#profiles.set(conversation, profile);
    await this.#closeOldest();
    const { context, problems } = await profile;
    return { page: context.pages().at(-1) ?? (await context.newPage()), problems };
  }

  /** The newest page, so that a link which opens a window is followed. */
  async current(conversation = ""): Promise<Tab> {
    const profile = await this.#profiles.get(conversation);
    const page = profile?.context.pages().at(-1);
    if (profile && page) return { page, problems: profile.problems };
    throw new HawserError("invalid_params", "No page is open. Use the browser's navigate action first.");
  }

  async close(): Promise<void> {
    const browser = await this.#browser?.catch(() => undefined);
    await browser?.close();
  }

  async #newProfile(): Promise<Profile> {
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
      this.#profiles.clear();
    };
    try {
      return (await launchChromium()).on("disconnected", forget);
    } catch (error) {
      forget();
      throw error;
    }
  }

  async #closeOldest(): Promise<void> {
    const [oldest] = this.#profiles;
    if (!oldest || this.#profiles.size <= MAX_CONVERSATIONS) return;
    this.#profiles.delete(oldest[0]);
    await (await oldest[1]).context.close();
  }
}
