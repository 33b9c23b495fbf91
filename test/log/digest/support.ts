import { BUDGET, newLog } from "../../support/output.js";

const WORDS = ["amber", "birch", "cedar", "dune", "elm", "fjord", "grove", "heath", "inlet", "juniper"];

/** A name without digits, different for each n below 10,000. */
export const nameOf = (n) => [...String(n).padStart(4, "0")].map((digit) => WORDS[digit]).join("_");

export const lines = (count, line) => Array.from({ length: count }, (_, n) => `${line(n)}\n`).join("");

export const passing = (count) => lines(count, (n) => `  ✓ handles the error case ${nameOf(n % 10_000)} (${n % 9} ms)`);

export function digest(text, budget = BUDGET, options = {}) {
  const { log, write } = newLog(options);
  write(text);
  log.settle();
  return log.digest(0, budget);
}

export const timesIn = (text, part) => text.split(part).length - 1;
