import type { Frame, Locator, Page } from "playwright-core";

export type Redact = (text: string) => string;

/** The elements that show what the redactor would mask, for a picture to paint over. */
export async function elementsWithSecrets(page: Page, redact: Redact): Promise<Locator[]> {
  return (await Promise.all(page.frames().map((frame) => elementsIn(frame, redact)))).flat();
}

async function elementsIn(frame: Frame, redact: Redact): Promise<Locator[]> {
  const fields = frame.locator("input, textarea");
  const values = await fields.evaluateAll((elements) => elements.map(({ value }) => String(value)));
  const text = (await frame.locator("body").allInnerTexts()).join("\n");
  // Masking keeps the line breaks, so the lines pair up.
  const masked = redact(text).split("\n");
  const words = text.split("\n").flatMap((line, at) => {
    const kept = new Set(masked[at]?.split(/\s+/));
    return line.split(/\s+/).filter((word) => word && !kept.has(word));
  });
  return [
    ...[...new Set(words)].map((word) => frame.getByText(word)),
    ...values.flatMap((value, at) => (redact(value) === value ? [] : [fields.nth(at)])),
  ];
}
