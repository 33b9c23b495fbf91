// Counts visits, in place of a database.
import { createServer } from "node:http";

let visits = 0;
createServer((_, response) => response.end(String(++visits))).listen(process.env.PORT, "127.0.0.1");
