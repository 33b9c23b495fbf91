import type { Recording } from "../file.js";
import type { Tokenizer } from "../normalize.js";
import type { Difference } from "./difference.js";

/** One of the two captures of a comparison. */
export interface Side extends Recording {
  name: "A" | "B";
  tokenize: Tokenizer;
}

export interface Findings {
  differences: Difference[];
  /** Why finding no difference would prove nothing. */
  doubts: string[];
}
