import { escapeMarkup } from "../../terminal/markup.js";

/** Text that is already HTML. Nothing else passes into a page unescaped. */
export class Html {
  readonly source: string;

  constructor(source: string) {
    this.source = source;
  }
}

type Content = Html | string | number | false | undefined | readonly Content[];

/** A template in which every value is escaped, lists are joined, and `false` and `undefined` vanish. */
export function html(strings: TemplateStringsArray, ...values: Content[]): Html {
  return new Html(strings.reduce((source, string, index) => source + render(values[index - 1]) + string));
}

function render(content: Content): string {
  if (content === false || content === undefined) return "";
  if (content instanceof Html) return content.source;
  return typeof content === "object" ? content.map(render).join("") : escapeMarkup(String(content));
}
