import { expect } from "vitest";
import { toMatchCapture } from "./capture-matcher.js";

declare module "vitest" {
  // biome-ignore lint/suspicious/noExplicitAny: it must repeat Vitest's own declaration
  interface Matchers<T = any> {
    /** Compares a capture with the baseline at `path`, which is relative to the test file. `vitest -u` updates it. */
    toMatchCapture(path: string): void;
  }
}

expect.extend({ toMatchCapture });

export { type WarmCli, warmCli } from "./warm-fixture.js";
export { toMatchCapture };
