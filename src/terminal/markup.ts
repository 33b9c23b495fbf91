/** Text that stays text in HTML and XML, within an element or a quoted attribute. */
export function escapeMarkup(text: string): string {
  return text
    .replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`)
    .replace(/[\0-\x08\x0b-\x1f\ufffe\uffff]/g, "\ufffd");
}
