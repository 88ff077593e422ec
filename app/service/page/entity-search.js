// A dialog that finds an entity by any of its names, or by its id.

import { call } from "./api.js";
import { byId, element, latestOnly } from "./dom.js";
import { entityLine } from "./entity.js";
import { checkLength } from "./server.js";

const dialog = byId("search-dialog");
const form = byId("search-form");
const results = byId("search-results");
const run = latestOnly(byId("search-status"));
let picked;

/** Resolve to the entity that was picked, or to undefined. */
export function searchEntity(name) {
  picked = undefined;
  byId("searched-name").textContent = form.elements.query.value = name;
  dialog.showModal();
  form.elements.query.select();
  form.requestSubmit();
  return new Promise((resolve) => (dialog.onclose = () => resolve(picked)));
}

form.elements.cancel.addEventListener("click", () => dialog.close());

form.addEventListener("submit", (event) => {
  event.preventDefault();
  const query = form.elements.query.value.trim();
  results.replaceChildren();
  run("Searching…", async (signal) => {
    await checkLength("name", query, "mention_characters", "Shorten it.", signal);
    const [exact, { candidates, decided }] = await Promise.all([
      withId(query, signal),
      call("retrieve", { mention: query, top: 10 }, signal),
    ]);
    signal.throwIfAborted(); // a 404 that is cut short looks like any other
    const found = [...exact, ...candidates.filter(({ id }) => id !== exact[0]?.id)];
    results.replaceChildren(...found.map(choice));
    if (decided && !found.length) return "This name was decided to have no entity. Try another, or an id.";
    return found.length ? "Not here? Try its English name, or its id." : "Nothing found.";
  });
});

async function withId(id, signal) {
  try {
    return [await call(`entity?${new URLSearchParams({ id })}`, undefined, signal)];
  } catch (error) {
    if (error.status === 404) return [];
    throw error;
  }
}

function choice(entity) {
  const onclick = () => {
    picked = entity;
    dialog.close();
  };
  return element("button", { className: "choice", onclick }, entityLine(entity));
}
