// Hawser gives it PORT, and STORE_PORT because it needs the store.
import { createServer } from "node:http";

const { PORT, STORE_PORT } = process.env;

createServer(async (request, response) => {
  if (request.url === "/health") return response.end("ok\n");
  const visits = await fetch(`http://127.0.0.1:${STORE_PORT}/`);
  response.end(`You are visitor ${await visits.text()}.\n`);
}).listen(PORT, "127.0.0.1", () => console.log(`Listening on http://127.0.0.1:${PORT}/`));
