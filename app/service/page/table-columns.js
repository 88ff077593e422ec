// Which column holds the names, and which are compared with the catalogue's fields.

import { byId, element, isolated, options } from "./dom.js";

const NAME_HEADING = /^(name|mention|label|entity)$/i;
const LANGUAGE_HEADING = /^(lang|language[ _]code)$/i;

const { column, context_column: context, lang_column: lang, infer, resume } = byId("columns-form").elements;
const pairs = byId("pairs");
const picked = new Map(); // what the user chose, which outlasts another way of reading the file
let offered = null;

byId("columns").addEventListener("change", ({ target }) => {
  picked.set(target.name, target.type === "checkbox" ? target.checked : target.value);
  if (target === column || target === lang) offerColumns(offered); // the guesses depend on these
});

export const resetColumns = () => picked.clear();

/** `isRespelled` says that the columns are the same, though their headings may read otherwise. */
export function offerColumns(table, heading = table.heading, isRespelled = false) {
  const { header, fields, was_linked: wasLinked, linked_column: linkedBy } = table;
  const names = [...new Set(header.filter(Boolean))];
  const offer = (select, guess, ...blank) => {
    let own = picked.get(select.name);
    if (own && isRespelled) picked.set(select.name, (own = header[offered.header.indexOf(own)]));
    select.replaceChildren(...blank.map((text) => new Option(text, "")), ...options(names));
    select.value = own === "" || names.includes(own) ? own : (guess ?? "");
    return select;
  };
  const typed = names.find((name) => name.toLowerCase() === heading?.trim().toLowerCase());
  const named = names.find((name) => NAME_HEADING.test(name));
  offer(column, linkedBy ?? named ?? typed ?? table.worded_column);
  offer(context, "", "None");
  offer(lang, names.find((name) => LANGUAGE_HEADING.test(name)), "None");
  const pair = ([field, guess]) => {
    const free = [column.value, lang.value].includes(guess) ? "" : guess;
    return element("label", {}, isolated(field), offer(element("select", { name: `=${field}` }), free, "None"));
  };
  pairs.replaceChildren(...fields.map(pair));
  pairs.parentElement.hidden = !pairs.hasChildNodes();
  infer.parentElement.hidden = !table.can_infer;
  infer.checked = picked.get("infer") ?? true;
  resume.parentElement.hidden = !wasLinked;
  resume.checked = wasLinked && (picked.get("resume") ?? (linkedBy ?? column.value) === column.value);
  offered = { ...table, heading };
}

export const pickedColumns = () => [...picked];

export function restoreColumns(table, heading, columns) {
  for (const [name, value] of columns) picked.set(name, value);
  offerColumns(table, heading);
}

/** The choices as the table routes take them. */
export function chosenColumns() {
  const paired = [...pairs.querySelectorAll("select")].filter(({ value }) => value);
  return {
    column: column.value,
    context_column: context.value || undefined,
    lang_column: lang.value || undefined,
    fields: Object.fromEntries(paired.map(({ name, value }) => [name.slice(1), value])),
    infer: infer.checked,
    resume: resume.checked,
  };
}
