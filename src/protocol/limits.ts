export const KIB = 1024;
export const MIB = 1024 * KIB;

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
  if (bytes >= MIB) return `${Number((bytes / MIB).toFixed(1))} MiB`;
  return bytes >= KIB ? `${Number((bytes / KIB).toFixed(1))} KiB` : `${bytes} bytes`;
}
