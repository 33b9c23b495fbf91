import { execFileSync } from "node:child_process";
import { createServer } from "node:http";

const { PORT, DB_PORT, CACHE_PORT } = process.env;
const run = (program, ...args) => execFileSync(program, ["-h", "127.0.0.1", ...args], { encoding: "utf8" }).trim();
const query = (sql) => run("psql", "-p", DB_PORT, "-U", "shop", "-XAtc", sql, "postgres");

createServer((request, response) => {
  if (request.url === "/api/health") return response.end(query("select 'ok'"));
  const visits = Number(run("redis-cli", "-p", CACHE_PORT, "incr", "visits"));
  response.end(JSON.stringify({ data: query("show data_directory"), visits }));
}).listen(PORT, "127.0.0.1");
