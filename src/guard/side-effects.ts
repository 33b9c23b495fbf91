import type { Word } from "./bash/words.js";
import { Miss } from "./miss.js";

/** Programs that people allow for reading, and the usual spelling of their options that write or run something. */
const OPTIONS: ReadonlyMap<string, RegExp> = new Map(
  Object.entries({
    awk: /^-i(nplace)?$/,
    find: /^-(delete|fls|fprint[0f]?)$/,
    fd: /^(-[xX]|--exec(-batch)?)(=|$)/,
    git: /^--(output|exec|exec-path|config-env|upload-pack|receive-pack|open-files-in-pager|extcmd)(=|$)/,
    rg: /^--(pre|hostname-bin)(=|$)/,
    sed: /^(-[nErsuz]*i|--in-place)/,
    sort: /^(-[bdfghinrsuzMRV]*o|--(o|co))/,
    tar: /^(-I$|--(to-command|checkpoint-action|use-compress-program|rsh-command))/,
    tree: /^-o$/,
    yq: /^(-[a-zA-Z]*i[a-zA-Z]*|--in-?place)$/,
  }),
);

/** `args` are those that follow the allowlist's entry, so an entry can permit such an option by naming it. */
export function checkSideEffects(program: string, args: Word[], wholeProgram: boolean, text: string): void {
  const pattern = OPTIONS.get(program);
  const option =
    args.find(({ prefix }) => pattern?.test(prefix)) ?? (wholeProgram ? gitSetting(program, args) : undefined);
  if (option) throw new Miss(text, `has the option ${option.prefix}, which writes a file or runs a program`);
  if (program === "uniq" && uniqOperands(args).length > 1) throw new Miss(text, "writes to its second file");
}

/** `-c` sets an alias or a pager only before git's subcommand. */
function gitSetting(program: string, args: Word[]): Word | undefined {
  if (program !== "git") return undefined;
  const subcommand = args.findIndex(({ prefix }, index) => !prefix.startsWith("-") && args[index - 1]?.value !== "-C");
  return args.slice(0, subcommand).find(({ value }) => value === "-c");
}

function uniqOperands(args: Word[]): Word[] {
  const isValue = (index: number): boolean =>
    /^(-[a-z]*[fsw]|--skip-\w+|--check-chars)$/.test(args[index - 1]?.value ?? "");
  return args.filter(({ prefix }, index) => !/^-./.test(prefix) && !isValue(index));
}
