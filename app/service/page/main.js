// Starts the views, and shows the one that the address names.

import { call } from "./api.js";
import { byId, counted } from "./dom.js";
import "./name-view.js";
import "./table-view.js";
import "./text-view.js";

function showView() {
  const links = [...document.querySelectorAll("nav a")];
  const current = links.find((link) => link.hash === location.hash) ?? links[0];
  for (const link of links) {
    link.ariaCurrent = link === current ? "page" : null;
    byId(`${link.hash.slice(1)}-view`).hidden = link !== current;
  }
  document.title = `${current.textContent} · pivotlink`;
}

addEventListener("hashchange", showView);
showView();

byId("index-facts").textContent = await call("health").then(
  ({ index }) => counted(index.entities, "entity", "entities"),
  (error) => error.message,
);
