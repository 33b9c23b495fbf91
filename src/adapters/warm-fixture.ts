import { createWarmSession, type WarmOptions, type WarmSession } from "../warm/index.js";

export type WarmCli = Pick<WarmSession, "run" | "runFresh" | "processId">;

type Fixture = (context: object, use: (cli: WarmCli) => Promise<void>) => Promise<void>;

/**
 * A fixture for `test.extend({ cli: warmCli({ handler }) })`. The tests of one file share a warm session, which is
 * closed after the last of them.
 */
export function warmCli(options: WarmOptions): [Fixture, { scope: "file" }] {
  // biome-ignore lint/correctness/noEmptyPattern: Vitest reads a fixture's dependencies from this pattern.
  const fixture: Fixture = async ({}, use) => {
    const session = createWarmSession(options);
    try {
      await use({
        run: (command) => session.run(command),
        runFresh: (command) => session.runFresh(command),
        processId: () => session.processId(),
      });
    } finally {
      await session.close();
    }
  };
  return [fixture, { scope: "file" }];
}
