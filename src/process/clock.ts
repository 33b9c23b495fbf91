/** Milliseconds by a clock that nobody can set, and that every process of this computer shares. */
export function monotonicMs(): number {
  const [seconds, nanoseconds] = process.hrtime();
  return seconds * 1000 + nanoseconds / 1e6;
}
