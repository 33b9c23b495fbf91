import { expect } from "vitest";

/** A command that serves HTTP on its PORT, after running `script` with the server as `server`. */
export function server(script = "", port = "process.env.PORT") {
  return `exec node -e 'const server = http.createServer((request, response) => response.end("ok")).listen(${port}, "127.0.0.1"); ${script}'`;
}

/** A server that evaluates each line of its input, and so can be made to break. */
export const OBEDIENT = server(`readline.createInterface(process.stdin).on("line", (line) => eval(line))`);

export const get = async (port, path = "/") => (await fetch(`http://127.0.0.1:${port}${path}`)).text();

/** Waits until a service has printed this, as a reader that nobody else is. */
export async function printed(hawser, name, untilOutput) {
  expect(await hawser.job(name).poll({ untilOutput }, { observer: true })).toMatchObject({ met: true });
}

/** Has a service that is `OBEDIENT` run a statement, and takes neither its output nor its notices. */
export function obey(hawser, name, data) {
  return hawser.job(name).submit({ data, waitMs: 0 }, { observer: true });
}
