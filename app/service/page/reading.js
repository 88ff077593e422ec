// A chosen file, the controls that say how to read it, and its first rows.

import { call } from "./api.js";
import { byId, element, isolated, options } from "./dom.js";
import { serverFacts } from "./server.js";

export class Reading {
  /** The file as the table routes take it, and their preview of it. Null while it is unreadable. */
  upload = null;
  table = null;
  #file;
  #controls;
  #rows;
  #settled = {};

  /** Fill `form`. `onChange` is called when the file is to be read another way. */
  constructor(form, onChange) {
    form.prepend(byId("reading").content.cloneNode(true));
    const { encoding, sheet, heading } = form.elements;
    this.#controls = { encoding, sheet, heading };
    this.#rows = form.querySelector(".scrolls");
    form.addEventListener("change", () => this.isChanged && onChange());
    heading.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || event.isComposing) return;
      event.preventDefault(); // it asks for the preview, and not for what comes after
      if (this.isChanged) onChange();
    });
    // If the heading lost the focus now, the new preview would move the button from under the click.
    form.querySelector(".primary").addEventListener("mousedown", (event) => event.preventDefault());
  }

  get isChanged() {
    return Object.entries(this.#controls).some(([name, { value }]) => value !== (this.#settled[name] ?? ""));
  }

  /** Put the controls back to how the file was last read. */
  revert() {
    for (const [name, control] of Object.entries(this.#controls)) control.value = this.#settled[name] ?? "";
  }

  open(file) {
    this.#file = file;
    this.#controls.sheet.replaceChildren();
    this.#controls.sheet.parentElement.hidden = true;
    this.#controls.encoding.parentElement.hidden = /\.(xls[xm]?|ods)$/i.test(file.name);
    this.#settled = {};
    this.revert();
  }

  async read(signal) {
    const values = Object.entries(this.#controls).map(([name, { value }]) => [name, value]);
    this.#settled = Object.fromEntries(values);
    this.upload = this.table = null;
    this.#rows.hidden = true;
    const { name, content } = this.#file;
    const upload = {
      file_name: name,
      content: content ?? (await base64(this.#file, signal)),
      ...Object.fromEntries(values.filter(([, value]) => value.trim())),
    };
    const table = await call("table/preview", upload, signal);
    this.#show({ ...upload, sheet: table.sheet ?? undefined }, table);
    return table;
  }

  restore(upload, table) {
    this.open({ name: upload.file_name, content: upload.content });
    this.#settled = { encoding: upload.encoding, heading: upload.heading };
    this.revert();
    this.#show(upload, table);
  }

  #show(upload, table) {
    Object.assign(this, { upload, table });
    const { sheet } = this.#controls;
    sheet.replaceChildren(...options(table.sheets));
    sheet.value = this.#settled.sheet = table.sheet ?? "";
    sheet.parentElement.hidden = table.sheets.length < 2;
    const row = (tag, cells) =>
      element("tr", {}, table.header.map((_, place) => element(tag, {}, isolated(cells[place]))));
    const body = table.rows.map((cells) => row("td", cells));
    this.#rows.replaceChildren(element("table", {}, row("th", table.header), body));
    this.#rows.hidden = false;
  }
}

async function base64(file, signal) {
  // A download's request carries the file, in base64, and all the answers as well.
  const limit = (await serverFacts(signal)).limits.upload_bytes / 4;
  if (file.size > limit) {
    throw new Error(`The page takes files of up to ${limit >> 20} MB. Split ${file.name}, or use the command line.`);
  }
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.split("base64,")[1] ?? "");
    reader.onerror = () => reject(new Error(`${file.name} cannot be read; choose it again.`));
    reader.readAsDataURL(file);
  });
}

export function whenPicked(picker, open) {
  picker.addEventListener("change", () => {
    if (picker.files.length) open(picker.files[0]);
    picker.value = ""; // or the same file could not be chosen again
  });
}
