import { beforeEach, expect, onTestFinished, test, vi } from "vitest";
import { holdAcrossBreaks } from "../../src/computers/held-calls.js";
import { HawserError } from "../../src/protocol/errors.js";

beforeEach(() => {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  onTestFinished(() => void vi.useRealTimers());
});

/** One sending of a call, whose fate the test decides. */
function send(ticket, serve) {
  const controller = new AbortController();
  const sending = {};
  sending.answer = holdAcrossBreaks(
    { attempt: 0, received: 0, ...ticket },
    {
      signal: controller.signal,
      emit: () => new Promise(() => {}),
      onceReceived: (then) => (sending.arrive = then),
      unlessReceived: (undo) => (sending.lose = (code) => undo(new HawserError(code, ""))),
    },
    serve,
  );
  return sending;
}

test("a call that nobody comes back for releases its job, and is not carried out again", async () => {
  const serve = vi.fn(({ emit, signal }) => emit({ kind: "started" }).then(() => signal.reason.code));
  const first = send({ id: "left" }, serve);
  first.lose("closed");
  vi.advanceTimersByTime(15_000);
  expect(await first.answer).toBe("closed");
  expect(() => send({ id: "left", attempt: 1 }, serve)).toThrow("may have taken effect");
  expect(serve).toHaveBeenCalledOnce();
});

test("a cancelled call ends at once", async () => {
  const first = send({ id: "cancelled" }, ({ emit, signal }) => emit({ kind: "started" }).then(() => signal.aborted));
  first.lose("cancelled");
  expect(await first.answer).toBe(true);
});

test("a sending that was overtaken is not carried out, before the answer or after it", async () => {
  const serve = vi.fn(() => "done");
  const second = send({ id: "late", attempt: 1 }, serve);
  expect(() => send({ id: "late" }, serve)).toThrow(HawserError);
  expect(await second.answer).toBe("done");
  second.arrive();
  expect(() => send({ id: "late" }, serve)).toThrow(HawserError);
  expect(serve).toHaveBeenCalledOnce();
});
