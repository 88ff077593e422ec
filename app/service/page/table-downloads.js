// Where a review goes: into the linked table, a file of decisions, or the catalogue itself.

import { request } from "./api.js";
import { byId, counted, element, latestOnly, list, number, say } from "./dom.js";

const NO_DECISIONS = "First confirm or choose an answer below.";

const form = byId("download-form");
const status = byId("download-status");
const warnings = byId("download-warnings");
let job = null;

export function offerDownloads(offered) {
  job = offered;
  const own = job.start.table.file_name.toLowerCase().match(/\.(xlsx|xlsm|tsv)$/)?.[1] ?? "csv";
  const workbook = own === "xlsm" ? own : "xlsx";
  Object.assign(form.querySelector("[value^=xls]"), { value: workbook, text: `.${workbook}` });
  form.elements.format.value = own;
  say(status, "");
  list(warnings, []);
}

// A runner each, so that asking for one does not abort another.
const [runTable, runFile, runApply] = [latestOnly(status), latestOnly(status), latestOnly(status)];

form.addEventListener("submit", (event) => {
  event.preventDefault();
  const { start, linked, items, isComplete } = job;
  const format = form.elements.format.value;
  const stem = start.table.file_name.replace(/(-linked(-partial)?)?\.[^.]*$/, "");
  const name = `${stem}-linked${isComplete ? "" : "-partial"}.${format}`;
  const done = isComplete
    ? `Downloaded ${name}.`
    : `Downloaded ${name}, which is partial: ${number(linked)} of ${counted(items.length, "name")} are linked.`;
  const answers = job.answers();
  list(warnings, []);
  runTable("Writing the table…", (signal) =>
    job.saveWith(async () => {
      const write = async (answers) => {
        const response = await request("table/linked", { ...start.table, answers, format }, signal);
        await save(response, name);
        list(warnings, JSON.parse(response.headers.get("Pivotlink-Warnings")));
      };
      try {
        await write(answers);
        return done;
      } catch (error) {
        if (error.status !== 413) throw error;
        await write(answers.map((each) => ({ ...each, runners_up: [] })));
        return `${done} It lacks the runners-up, which were too much to send.`;
      }
    }),
  );
});

form.elements.decisions.addEventListener("click", () =>
  runFile("Writing the decisions…", async (signal) => {
    const decisions = job.decisions();
    if (!decisions.length) return NO_DECISIONS;
    await job.saveWith(async () => save(await request("decisions/file", { decisions }, signal), "decisions.csv"));
    const command = "pivotlink decide decisions.csv --index YOUR-INDEX";
    return `Downloaded ${counted(decisions.length, "decision")}. To put them in force: ${command}`;
  }),
);

form.elements.apply.addEventListener("click", () =>
  runApply("Applying the decisions…", async (signal) => {
    if (!job.items.some(({ decision, isApplied }) => decision || isApplied)) return NO_DECISIONS;
    const { added, changed, withdrawn, total } = await job.saveWith(() => job.apply(signal));
    const news = `${number(added)} added, ${number(changed)} changed, ${number(withdrawn)} withdrawn`;
    return `The catalogue now holds ${counted(total, "decision")}: ${news}.`;
  }),
);

async function save(response, download) {
  const href = URL.createObjectURL(await response.blob());
  element("a", { href, download }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
