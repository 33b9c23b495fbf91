import { z } from "zod";

/** People write `[seq, 1, 100]` and `PORT: 3000`. Name the keys that have it in `readDocument`'s `textKeys`. */
export const typedText = z.union([z.string(), z.number(), z.boolean()]).transform(String);
