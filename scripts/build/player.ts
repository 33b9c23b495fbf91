import { cpSync } from "node:fs";

// Each HTML report carries the player, so that it works offline.
for (const file of ["asciinema-player.min.js", "asciinema-player.css"]) {
  cpSync(`node_modules/asciinema-player/dist/bundle/${file}`, `dist/player/${file}`);
}
cpSync("node_modules/asciinema-player/LICENSE", "dist/player/LICENSE");
