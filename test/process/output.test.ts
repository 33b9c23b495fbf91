import { expect, onTestFinished, test, vi } from "vitest";
import { NOTHING_YET, Output } from "../../src/process/output.js";

/** A pipe with this much in it, on a clock that moves only by what its bytes cost. */
function flood(bytes) {
  let now = 0;
  const clock = vi.spyOn(performance, "now").mockImplementation(() => now);
  onTestFinished(() => clock.mockRestore());
  const pipe = new (class extends Output {
    left = bytes;
    msPerByte = 0;
    read(into) {
      const count = Math.min(into.length, this.left);
      this.left -= count;
      return count || NOTHING_YET;
    }
    turn = () => this.pump();
  })();
  pipe.sink = { data: ({ length }) => (now += length * pipe.msPerByte) };
  return pipe;
}

test("a turn takes little of output that is dear, and as much as ever once it is cheap again", () => {
  const pipe = flood(Infinity);
  const full = pipe.turn();
  pipe.msPerByte = 1 / 4096;
  pipe.turn();
  expect([pipe.turn(), pipe.turn()]).toEqual([4096, 4096]);
  pipe.msPerByte = 0;
  for (let turn = 0; turn < 3; turn++) pipe.turn();
  expect(pipe.turn()).toBe(full);
});

test("a drain takes all that is there, however dear, and ends though the program keeps writing", () => {
  const pipe = flood(900_000);
  pipe.msPerByte = 1;
  pipe.turn();
  pipe.drain();
  expect(pipe.left).toBe(0);
  pipe.left = 10_000_000;
  pipe.drain();
  expect(pipe.left).toBeGreaterThan(8_000_000);
});
