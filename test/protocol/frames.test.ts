import fc from "fast-check";
import { expect, test } from "vitest";
import { encodeFrame, FrameReader } from "../../src/protocol/frames.js";

test("messages survive any splitting of the stream", () => {
  const sizes = fc.array(fc.integer({ min: 1, max: 40 }), { minLength: 1 });
  fc.assert(
    fc.property(fc.array(fc.jsonValue({ stringUnit: "grapheme" })), sizes, (messages, cuts) => {
      const stream = Buffer.concat(messages.map((message) => encodeFrame(message)));
      const reader = new FrameReader();
      const read = [];
      for (let at = 0, turn = 0; at < stream.length; turn++) {
        const end = at + cuts[turn % cuts.length];
        read.push(...reader.push(stream.subarray(at, end)));
        at = end;
      }
      expect(JSON.stringify(read)).toBe(JSON.stringify(messages));
    }),
    { seed: 1 },
  );
});

test("a large frame can arrive one byte at a time", () => {
  const text = "x".repeat(1_000_000);
  const frame = encodeFrame(text);
  const reader = new FrameReader();
  expect([...frame.keys()].flatMap((at) => reader.push(frame.subarray(at, at + 1)))).toEqual([text]);
});

test("an oversized frame is refused from its header, with the limit", () => {
  expect(() => new FrameReader(1024).push(Buffer.from([0, 0, 4, 1]))).toThrow(
    "A frame of 1025 bytes is over the limit of 1024 bytes (1 KiB).",
  );
  expect(new FrameReader(1024).push(encodeFrame("x".repeat(1022)))).toHaveLength(1);
});

test("arbitrary bytes give messages or a typed error", () => {
  fc.assert(
    fc.property(fc.uint8Array({ maxLength: 64 }), fc.nat(70), (body, length) => {
      try {
        expect(new FrameReader(64).push(Buffer.from([0, 0, 0, length, ...body]))).toBeInstanceOf(Array);
      } catch (error) {
        expect(["limit_exceeded", "protocol_error"]).toContain(error.code);
      }
    }),
    { seed: 2 },
  );
});

test("a message's bytes travel unencoded, whatever they hold and however they are split", () => {
  fc.assert(
    fc.property(fc.string({ unit: "binary" }), fc.uint8Array(), fc.nat(), (text, array, cut) => {
      const message = { text, bytes: Buffer.from(array) };
      const frame = encodeFrame(message);
      expect(frame.subarray(frame.length - array.length)).toEqual(message.bytes);
      const at = cut % frame.length;
      const reader = new FrameReader();
      expect([...reader.push(frame.subarray(0, at)), ...reader.push(frame.subarray(at))]).toEqual([message]);
    }),
    { seed: 1 },
  );
});

test("long texts take no more room than their bytes, wherever they stand in a message", () => {
  const long = fc.string({ unit: fc.constantFrom("\0", '"', "\\", "é", "🐙", "\ufeff"), minLength: 1 });
  fc.assert(
    fc.property(long, long, fc.jsonValue(), (first, second, beside) => {
      const texts = [first, second].map((text) => text.repeat(2 ** 16));
      const message = { params: { stdin: texts[0], argv: ["a", texts[1]] }, beside };
      const limit = Buffer.byteLength(texts.join("") + JSON.stringify(beside)) + 200;
      const [read] = new FrameReader(limit).push(encodeFrame(message, limit));
      expect(JSON.stringify(read) === JSON.stringify(message)).toBe(true);
    }),
    { seed: 1, numRuns: 10 },
  );
});
