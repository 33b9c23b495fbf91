import { MIB } from "../../protocol/limits.js";
import { optional } from "./libc.js";

const M_TRIM_THRESHOLD = -1;
const M_MMAP_THRESHOLD = -3;

/** Left alone, glibc raises both thresholds as large blocks are freed, and then keeps up to 64 MiB for each thread. */
export function tuneAllocator(): () => void {
  const setOption = optional<[number, number]>("int mallopt(int, int)");
  const trim = optional<[number]>("int malloc_trim(size_t)");
  setOption?.(M_TRIM_THRESHOLD, 2 * MIB);
  setOption?.(M_MMAP_THRESHOLD, MIB);
  return () => void trim?.(0);
}
