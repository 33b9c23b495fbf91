import { expect, test } from "vitest";
import { atOnce } from "../../src/protocol/slices.js";
import { Emulator } from "../../src/terminal/emulator.js";
import { renderPicture } from "../../src/terminal/picture.js";

function picture(text, spans = []) {
  const emulator = new Emulator({ cols: 20, rows: 2 });
  emulator.write(Buffer.from(text));
  return renderPicture(atOnce(emulator.snapshot()), { spans: () => spans });
}

test("a picture is a PNG of the screen's size, also when the text looks like markup", async () => {
  const png = await picture("</text><a & '\uffff");
  expect([png.toString("latin1", 1, 4), png.readUInt32BE(16), png.readUInt32BE(20)]).toEqual(["PNG", 196, 50]);
});

test("text and colour show in a picture, and secrets do not", async () => {
  expect(await picture("one")).not.toEqual(await picture("two"));
  expect(await picture("one")).not.toEqual(await picture("\x1b[31mone"));
  expect(await picture("one", [{ start: 0, end: 3 }])).toEqual(await picture("***"));
});
