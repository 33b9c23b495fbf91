// Git compresses each object into a file that is named after its hash. The bytes depend on the time of a commit and on
// the machine's zlib, so a capture keeps what they say.
import { inflateSync } from "node:zlib";

export function isGitObject(path: string): boolean {
  return /(?:^|\/)objects\/[0-9a-f]{2}\/(?:[0-9a-f]{38}|[0-9a-f]{62})$/.test(path);
}

/** As Git prints it, if this is the path of an object. */
export function shortHashOf(path: string): string | undefined {
  return isGitObject(path) ? path.split("/").slice(-2).join("").slice(0, 7) : undefined;
}

/** Which of these directories a commit creates follows from its hash. */
export function holdsGitObjects(path: string): boolean {
  return /\.git\/(?:.*\/)?objects\/[0-9a-f]{2}$/.test(path);
}

/** Its type on a line, and then its content. Nothing if it is damaged, or longer than `limit`. */
export function readGitObject(compressed: Buffer, fileName: string, limit: number): Buffer | undefined {
  let object: Buffer;
  try {
    object = inflateSync(compressed, { maxOutputLength: limit });
  } catch {
    return undefined;
  }
  const type = object.toString("latin1", 0, object.indexOf(" "));
  const body = object.subarray(object.indexOf(0) + 1);
  const hashBytes = (fileName.length + 2) / 2;
  return Buffer.concat([Buffer.from(`${type}\n`), type === "tree" ? listTree(body, hashBytes) : body]);
}

function listTree(tree: Buffer, hashBytes: number): Buffer {
  let listing = "";
  for (let at = 0, end = tree.indexOf(0); end >= 0; end = tree.indexOf(0, at)) {
    listing += `${tree.toString("utf8", at, end)} ${tree.toString("hex", end + 1, end + 1 + hashBytes)}\n`;
    at = end + 1 + hashBytes;
  }
  return Buffer.from(listing);
}
