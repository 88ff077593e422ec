// Choosing the catalogue, and building one from a table, where the server's owner allows it.

import { call, useCatalogue } from "./api.js";
import "./decision-list.js";
import { byId, counted, element, isolated, latestOnly, list } from "./dom.js";
import { Reading, whenPicked } from "./reading.js";
import { showServer } from "./server.js";

const ROLES = {
  label: "The name",
  id: "The id",
  alias: "Other names",
  description: "Description",
  type: "Type",
  popularity: "Popularity",
  qid: "Wikidata id",
  lang: "The name’s language",
  field: "A field to compare",
  ignore: "Leave out",
};

const picker = byId("catalogue");
const dialog = byId("build-dialog");
const form = byId("build-form");
const run = latestOnly(byId("catalogue-status"));
const runInDialog = latestOnly(byId("build-status"));
const reading = new Reading(form, read);
const stem = (name) => name.replace(/\.[^.]*$/, "");
let mayChange, whenChanged;

/** `ask` tells whether the catalogue may change now, and `tell` hears that it has. */
export function offerCatalogues(ask, tell) {
  [mayChange, whenChanged] = [ask, tell];
}

async function change(id) {
  useCatalogue(id);
  await showServer();
  whenChanged();
}

picker.addEventListener("change", () => {
  list(byId("catalogue-warnings"), []);
  run("", () => (mayChange() ? change(picker.value) : showServer()));
});

byId("delete-catalogue").addEventListener("click", () => {
  const { value, text } = picker.selectedOptions[0];
  if (!confirm(`Delete ${text} and its decisions from the server?`) || !mayChange()) return;
  run("Deleting…", async (signal) => {
    await call(`catalogues/${value}`, undefined, signal, "DELETE");
    await change("");
  });
});

for (const id of ["add-catalogue", "add-own"]) {
  byId(id).addEventListener("click", () => byId("catalogue-file").click());
}

whenPicked(byId("catalogue-file"), (file) => {
  const namesake = [...picker.options].find(({ value, text }) => value && stem(text) === stem(file.name));
  Object.assign(form.elements.replace, { value: namesake?.value ?? "", checked: Boolean(namesake) });
  form.elements.replace.parentElement.hidden = !namesake;
  byId("build-name").textContent = file.name;
  reading.open(file);
  dialog.showModal();
  read();
});

function read() {
  runInDialog("Reading the table…", async (signal) => counted((await preview(signal)).row_count, "row"));
}

async function preview(signal) {
  byId("roles").replaceChildren();
  const table = await reading.read(signal);
  const offer = ([heading, role]) => {
    const choices = Object.entries(ROLES).map(([value, text]) => new Option(text, value, false, value === role));
    return element("label", {}, isolated(heading), element("select", { title: heading }, choices));
  };
  byId("roles").replaceChildren(...table.roles.map(offer));
  return table;
}

/** The indexer advises by the command line's option. */
function inOurWords({ message }) {
  const choice = (_, heading, role) => `“${ROLES[role]}” under ${heading === "THEIRS" ? "its heading" : heading}`;
  throw new Error(message.replace(/--column (.+?)=(\w+)/g, choice));
}

form.elements.cancel.addEventListener("click", () => dialog.close());
dialog.addEventListener("close", () => runInDialog("", () => {}));

form.addEventListener("submit", (event) => {
  event.preventDefault();
  if (!mayChange()) return;
  runInDialog("Building the catalogue. A large one takes minutes…", async (signal) => {
    if (reading.isChanged || !reading.table) await preview(signal);
    const roles = [...byId("roles").querySelectorAll("select")].map(({ title, value }) => [title, value]);
    const replace = new FormData(form).get("replace") ?? undefined;
    const request = { ...reading.upload, columns: Object.fromEntries(roles), replace };
    const { id, name, entities, warnings } = await call("table/catalogue", request, signal).catch(inOurWords);
    dialog.close();
    list(byId("catalogue-warnings"), warnings);
    run("", async () => {
      await change(id);
      return `Names are now linked to the ${counted(entities, "entity", "entities")} of ${name}.`;
    });
  });
});
