import { expect, onTestFinished, test, vi } from "vitest";
import { differenceInRights, isMoreConfined } from "../../src/keeper/rights.js";
import { confinement } from "../../src/protocol/attributes.js";

const sandbox = vi.hoisted(() => ({ denies: [] }));

vi.mock("node:fs", async (original) => ({
  ...(await original()),
  accessSync(path) {
    if (sandbox.denies.includes(path)) throw new Error("EPERM");
  },
}));

test("on macOS, a sandbox is told by what it denies", () => {
  const platform = vi.spyOn(process, "platform", "get").mockReturnValue("darwin");
  onTestFinished(() => platform.mockRestore());
  const [free, noPs, noTmp] = [[], ["/bin/ps"], ["/private/tmp"]].map((denies) => {
    sandbox.denies = denies;
    return { confinement: confinement() };
  });
  expect([isMoreConfined(noPs, free), isMoreConfined(free, noPs)]).toEqual([true, false]);
  expect(differenceInRights(noPs, noTmp)).toBeDefined();
});
