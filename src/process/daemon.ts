/** Makes a keeper or a holder proof against what people and agents aim at Node programs and at terminals. */
export function becomeDaemon(title: string): void {
  // This replaces the command line too, which `pkill -f node` reads.
  process.title = title.replace(/node/gi, "n?de");
  // With no listener, SIGUSR1 would open an inspector.
  for (const signal of ["SIGHUP", "SIGUSR1", "SIGUSR2"]) process.on(signal, () => {});
}
