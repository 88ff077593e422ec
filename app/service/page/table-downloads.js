// The linked table and the alias file. The server writes both.

import { request } from "./api.js";
import { byId, counted, element, latestOnly, say } from "./dom.js";

const form = byId("download-form");
const status = byId("download-status");
let job = null;

export function offerDownloads(offered) {
  job = offered;
  const own = job.table.file_name.toLowerCase().match(/\.(xlsx|xlsm|tsv)$/)?.[1] ?? "csv";
  const workbook = own === "xlsm" ? own : "xlsx";
  Object.assign(form.querySelector("[value^=xls]"), { value: workbook, text: `.${workbook}` });
  form.elements.format.value = own;
  say(status, "");
}

// A runner each, so that asking for one file does not abort the other.
const [runTable, runAliases] = [latestOnly(status), latestOnly(status)];

form.addEventListener("submit", (event) => {
  event.preventDefault();
  const own = job;
  const { table } = own;
  const format = form.elements.format.value;
  const name = `${table.file_name.replace(/\.[^.]*$/, "")}-linked.${format}`;
  runTable("Writing the table…", async (signal) => {
    const write = async (answers) =>
      save(await request("table/linked", { ...table, answers, format }, signal), name);
    try {
      await own.saveWith(write);
      return `Downloaded ${name}`;
    } catch (error) {
      if (error.status !== 413) throw error;
      await own.saveWith((answers) => write(answers.map((each) => ({ ...each, runners_up: [] }))));
      return `Downloaded ${name} without the runners-up, which were too much to send.`;
    }
  });
});

form.elements.aliases.addEventListener("click", () => {
  runAliases("Writing the corrections…", async (signal) => {
    const [corrections, contested] = [job.aliases(), job.contestedNames()];
    if (!corrections.length) return "First confirm or choose an entity for a name below.";
    const response = await request("table/corrections", { corrections }, signal);
    const [, name] = response.headers.get("Content-Disposition").match(/filename="(.+)"/);
    await save(response, name);
    const aliases = counted(corrections.length, "alias", "aliases");
    const caveat = contested.length
      ? ` Another entity of the same name may still win for ${counted(contested.length, "name")},` +
        ` such as “${contested[0]}”.`
      : "";
    return `Downloaded ${aliases}.${caveat} For next time: pivotlink update ${name} --index YOUR-INDEX`;
  });
});

async function save(response, download) {
  const href = URL.createObjectURL(await response.blob());
  element("a", { href, download }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
