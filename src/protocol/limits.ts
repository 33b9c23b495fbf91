export const KIB = 1024;
export const MIB = 1024 * KIB;
const UNITS = { GiB: 1024 * MIB, MiB: MIB, KiB: KIB };

export const DEFAULT_OUTPUT_BYTES = 16 * KIB;

export const LIMITS = {
  commandBytes: MIB,
  inputBytes: 16 * MIB,
  frameBytes: 32 * MIB,
  runningJobs: 2048,
  /** JSON can take six bytes for each one of an input. */
  mcpRequestBytes: 104 * MIB,
  mcpWaitMs: 50_000,
} as const;

export function formatBytes(bytes: number): string {
  const [unit, size] = Object.entries(UNITS).find(([, size]) => bytes >= size) ?? ["bytes", 1];
  return `${Number((bytes / size).toFixed(1))} ${unit}`;
}
