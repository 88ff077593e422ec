// Starts the views, and shows the one that the address names.

import { byId } from "./dom.js";
import "./name-view.js";
import { showServer } from "./server.js";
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

// A double click's second half would undo the first, or hit whatever took the button's place.
function ignoreRepeat(event) {
  if (event.detail > 1 && event.target.closest("button:not(.repeats), summary")) {
    event.preventDefault();
    event.stopPropagation();
  }
}

addEventListener("click", ignoreRepeat, { capture: true });
addEventListener("hashchange", showView);
addEventListener("token", showServer);
addEventListener("storage", showServer); // another tab chose another catalogue
showView();
showServer();
