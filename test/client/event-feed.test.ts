import { expect, onTestFinished, test, vi } from "vitest";
import { connected } from "../support/hawser.js";
import { ended, start } from "../support/jobs.js";

test("a loop over the events gets each once, however many keepers come and go", async () => {
  const place = await connected();
  const { hawser } = place;
  const first = await ended(await start(hawser, "exit 1"));
  const feed = hawser.events[Symbol.asyncIterator]();
  expect((await feed.next()).value.jobId).toBe(first.jobId);

  vi.useFakeTimers({ toFake: ["Date"] });
  onTestFinished(() => void vi.useRealTimers());
  for (let death = 0; death < 5; death++) {
    vi.setSystemTime(Date.now() + 3_600_000);
    await place.killKeeper();
    const { jobId } = await start(hawser, "exit 1");
    expect((await feed.next()).value.jobId).toBe(jobId);
  }
  await feed.return();
  expect(await hawser.events.peek()).toHaveLength(6);
});

test("aborting a loop over the events ends it", async () => {
  const { hawser } = await connected();
  const controller = new AbortController();
  const next = hawser.events.follow({ signal: controller.signal })[Symbol.asyncIterator]().next();
  controller.abort();
  await expect(next).rejects.toMatchObject({ code: "cancelled" });
});
