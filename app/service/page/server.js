// What the server holds and allows, in the header and for the views to ask.

import { call, catalogueInUse, useCatalogue } from "./api.js";
import { byId, counted, number } from "./dom.js";

/** Asked anew each time, since the catalogue may have changed. Its `version` tells if it has. */
export async function serverFacts(signal) {
  try {
    const { index, limits } = await call("health", undefined, signal);
    return { entities: index.entities, limits, version: `${catalogueInUse()} ${index.built}` };
  } catch (error) {
    if (error.status !== 404 || !catalogueInUse()) throw error;
    useCatalogue(""); // it was deleted
    showServer();
    return serverFacts(signal);
  }
}

export async function showServer() {
  try {
    const entities = counted((await serverFacts()).entities, "entity", "entities");
    const { decide, build, sample } = await call("permissions");
    const { catalogues } = build ? await call("catalogues") : { catalogues: [] };
    const picker = byId("catalogue");
    picker.replaceChildren(picker.options[0], ...catalogues.map(({ id, name }) => new Option(name, id)));
    picker.value = catalogueInUse();
    const allowed = { decide, build, sample, own: catalogueInUse(), change: decide || build };
    for (const part of document.querySelectorAll("[data-if]")) part.hidden = !allowed[part.dataset.if];
    byId("index-facts").textContent = picker.value ? `${picker.selectedOptions[0].text}: ${entities}` : entities;
  } catch (error) {
    byId("index-facts").textContent = error.message;
  }
}

/** Refuse in plain words what the server would refuse in its schema's. */
export async function checkLength(what, text, limit, advice, signal) {
  if (text.length < 100) return; // under every limit
  const [length, most] = [Array.from(text).length, (await serverFacts(signal)).limits[limit]];
  if (length > most) {
    throw new Error(`The ${what} has ${number(length)} characters, and may have ${number(most)}. ${advice}`);
  }
}
