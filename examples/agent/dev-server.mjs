import { createServer } from "node:http";

const server = createServer((request, response) => {
  console.log(request.method, request.url);
  response.setHeader("content-type", "text/html").end("<title>Harbour</title><h1>Three ships are in</h1>");
});
server.listen(0, "127.0.0.1", () => console.log(`Listening at http://127.0.0.1:${server.address().port}/`));
