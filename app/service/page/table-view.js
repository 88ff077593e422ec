// The steps from a dropped file to its review, none of which loses decisions unasked.

import { call } from "./api.js";
import { offerCatalogues } from "./catalogues.js";
import { byId, counted, latestOnly, list, number } from "./dom.js";
import { Reading, whenPicked } from "./reading.js";
import { serverFacts } from "./server.js";
import { chosenColumns, offerColumns, pickedColumns, resetColumns, restoreColumns } from "./table-columns.js";
import { offerDownloads } from "./table-downloads.js";
import { Job } from "./table-job.js";
import { showReview } from "./table-review.js";
import { forget, whenChangedElsewhere } from "./table-store.js";

const UNSAVED = "Your decisions are not downloaded or applied yet. Discard them?";
const UNKEPT = "This browser cannot keep the review, so download the table before you leave.";
const OUTDATED = "The catalogue has changed since these names were linked.";

const form = byId("columns-form");
const reading = new Reading(form, () => (discardJob() ? read() : reading.revert()));
const run = latestOnly(byId("table-status"));
let job = null;
let shown = null; // the upload whose columns are on offer
let isUnkept = false;
let following;

whenPicked(byId("table-file"), open);
offerCatalogues(discardJob, () => shown && read());
restore();

// Anywhere on the page, since a near miss would make the browser leave for the file.
for (const type of ["dragover", "dragleave", "drop"]) {
  addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    if (document.querySelector("dialog[open]")) return;
    byId("drop-zone").classList.toggle("hovered", type === "dragover");
    if (type === "drop") open(event.dataTransfer.files[0]);
  });
}

addEventListener("unkept", () => {
  isUnkept = true;
  warn(job?.start.warnings ?? []);
});

addEventListener("beforeunload", (event) => {
  if (isUnkept && job?.hasUnsavedDecisions) event.preventDefault();
});

whenChangedElsewhere(() => {
  clear();
  clearTimeout(following);
  following = setTimeout(restore, 500); // once the other tab pauses
});

form.addEventListener("submit", (event) => {
  event.preventDefault();
  if (!discardJob()) return;
  run("Reading the names…", async (signal) => {
    if (reading.isChanged || !reading.table) await preview(signal);
    const [table, columns] = [{ ...reading.upload, ...chosenColumns() }, pickedColumns()];
    const [found, facts] = await Promise.all([call("table/names", table, signal), serverFacts(signal)]);
    warn(found.warnings);
    if (!found.names.length) throw new Error("That column holds no names.");
    const { upload, table: previewed } = reading;
    job = Job.begin({ ...found, table, upload, previewed, columns, catalogue: facts.version });
    offerDownloads(job);
    byId("table-setup").open = false;
    link();
  });
});

byId("continue").addEventListener("click", link);
byId("stop").addEventListener("click", () =>
  run("", () => "Stopped. Rows that are not linked stay blank in the download."),
);
byId("forget").addEventListener("click", () => {
  clear();
  forget();
  run("", () => "This browser keeps nothing of that table now.");
});

function open(file) {
  if (!file || !discardJob()) return;
  clear();
  location.hash = "table";
  showFile(file.name);
  reading.open(file);
  read();
}

function read() {
  run("Reading the table…", async (signal) => {
    await preview(signal);
    return counted(reading.table.row_count, "row");
  });
}

async function preview(signal) {
  warn([]);
  byId("columns").hidden = true;
  const table = await reading.read(signal);
  const { encoding, heading } = reading.upload;
  offerColumns(table, heading, shown && encoding !== shown.encoding);
  shown = reading.upload;
  byId("columns").hidden = false;
  warn(table.warnings);
}

async function restore() {
  const restored = await Job.restore().catch(() => null);
  if (!restored || !byId("table-setup").hidden) return;
  job = restored;
  const { upload, previewed, columns, warnings, catalogue } = job.start;
  showFile(upload.file_name);
  reading.restore((shown = upload), previewed);
  restoreColumns(previewed, upload.heading, columns);
  byId("table-setup").open = byId("columns").hidden = false;
  offerDownloads(job);
  showRunning(false);
  warn(warnings);
  run("", () => `${summary(job)}, as you left them`);
  const facts = await serverFacts().catch(() => null);
  if (facts && facts.version !== catalogue && job === restored) warn([OUTDATED, ...warnings]);
}

/** Empty the view, and leave what the browser keeps alone. */
function clear() {
  run("", () => {});
  job = shown = null;
  byId("review").hidden = byId("table-progress").hidden = true;
  resetColumns();
  showFile(null);
  warn([]);
}

function discardJob() {
  if (job?.hasUnsavedDecisions && !confirm(UNSAVED)) return false;
  if (job) {
    run("", () => {});
    forget();
  }
  job = null;
  byId("review").hidden = byId("table-progress").hidden = true;
  return true;
}

function showFile(name) {
  byId("file-name").textContent = name ?? "Drop a CSV, TSV or Excel file here";
  byId("drop-zone").classList.toggle("filled", Boolean(name));
  byId("forget").hidden = !name;
  Object.assign(byId("table-setup"), { hidden: !name, open: true });
}

function link() {
  const own = job;
  run("", async (signal) => {
    const [started, before] = [performance.now(), own.linked];
    showRunning(true);
    byId("stop").focus({ preventScroll: true });
    try {
      while (!own.isComplete) {
        showProgress((performance.now() - started) / (own.linked - before));
        await own.linkMore(signal);
      }
    } finally {
      if (own === job) {
        showRunning(false);
        byId(own.isComplete ? "review-heading" : "continue").focus({ preventScroll: true });
      }
    }
    return summary(own);
  });
}

function summary({ items, start }) {
  const rows = items.reduce((sum, item) => sum + item.lines.length, 0);
  const worded = start.column_kind.map(([trait]) => trait).filter((trait) => !/(^| )_/.test(trait));
  const traits = worded.slice(0, 3).join(", ");
  const kind = traits && ` (their entities tend to have: ${traits})`;
  return `${counted(items.length, "distinct name")} in ${counted(rows, "row")}${kind}`;
}

function showRunning(running) {
  showProgress(NaN);
  byId("table-progress").hidden = job.isComplete;
  byId("stop").hidden = !running;
  byId("continue").hidden = running;
  byId("review").hidden = running || !job.linked;
  if (!running) showReview(job);
}

function showProgress(millisecondsEach) {
  const [value, max] = [job.linked, job.items.length];
  Object.assign(document.querySelector("progress"), { max, value });
  const seconds = Math.ceil((millisecondsEach * (max - value)) / 1000);
  const left = seconds < 90 ? `${seconds} s` : `${Math.round(seconds / 60)} min`;
  byId("progress-note").textContent =
    `${number(value)} of ${counted(max, "name")}` +
    (Number.isFinite(seconds) ? `, about ${left} left` : "");
}

function warn(warnings) {
  list(byId("table-warnings"), isUnkept ? [UNKEPT, ...warnings] : warnings);
}
