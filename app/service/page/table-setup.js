// Reading a file as the form says, and offering its columns.

import { call } from "./api.js";
import { byId, element, isolated } from "./dom.js";

const NAME_HEADING = /^(name|mention|label|entity)$/i;
const LANGUAGE_HEADING = /^(lang|language[ _]code)$/i;

const reading = byId("reading-form");
const columns = byId("columns-form");
const { encoding, sheet, heading } = reading.elements;
let previewed = null;

const isWorkbook = (name) => /\.(xls[xm]?|ods)$/i.test(name);

export function resetSetup(file) {
  reading.reset();
  sheet.replaceChildren();
  sheet.parentElement.hidden = true;
  encoding.parentElement.hidden = isWorkbook(file.name);
  Object.assign(byId("table-setup"), { hidden: false, open: true });
}

/** Show the file's first rows and its columns, and return the server's preview. */
export async function preview(file, signal) {
  columns.hidden = true;
  // A download's request carries the file, in base64, and all the answers as well.
  const limit = (await call("health", undefined, signal)).limits.upload_bytes / 4;
  if (file.size > limit) {
    throw new Error(`${file.name} is over ${limit >> 20} MB; link it with \`pivotlink link --column\`.`);
  }
  const upload = {
    file_name: file.name,
    content: await base64(file),
    encoding: encoding.value || undefined,
    sheet: sheet.value || undefined,
    heading: heading.value.trim() || undefined,
  };
  const table = await call("table/preview", upload, signal);
  previewed = upload;
  sheet.replaceChildren(...options(table.sheets));
  sheet.value = table.sheet;
  sheet.parentElement.hidden = table.sheets.length < 2;
  showRows(table);
  offerColumns(table);
  columns.hidden = false;
  return table;
}

/** The file with the columns that are chosen now, as the table routes take it. */
export function chosenTable() {
  const chosen = [...new FormData(columns)].filter(([, name]) => name);
  return { ...previewed, ...Object.fromEntries(chosen) };
}

function base64(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.split("base64,")[1] ?? "");
    reader.onerror = () => reject(new Error(`${file.name} cannot be read; choose it again.`));
    reader.readAsDataURL(file);
  });
}

const options = (names) => names.map((name) => new Option(name, name));

function showRows({ header, rows }) {
  const row = (tag, cells) =>
    element("tr", {}, header.map((_, place) => element(tag, {}, isolated(cells[place]))));
  const body = rows.map((cells) => row("td", cells));
  byId("preview").replaceChildren(element("table", {}, row("th", header), body));
}

function offerColumns({ header, rows }) {
  const names = [...new Set(header.filter(Boolean))];
  const hasWords = (name) => rows.some((row) => /\p{L}/u.test(row[header.indexOf(name)] ?? ""));
  const { column, context_column: context, lang_column: lang } = columns.elements;
  column.replaceChildren(...options(names));
  column.value = names.find((name) => NAME_HEADING.test(name)) ?? names.find(hasWords) ?? names[0];
  for (const optional of [context, lang]) {
    optional.replaceChildren(new Option("None", ""), ...options(names));
  }
  lang.value = names.find((name) => LANGUAGE_HEADING.test(name)) ?? "";
}
