// The steps from a dropped file to its review, none of which loses decisions unasked.

import { call } from "./api.js";
import { byId, counted, element, latestOnly, number } from "./dom.js";
import { offerDownloads } from "./table-downloads.js";
import { Job } from "./table-job.js";
import { showReview } from "./table-review.js";
import { chosenTable, preview, resetSetup } from "./table-setup.js";

const UNSAVED = "Your corrections are not in a downloaded table yet. Discard them?";

const picker = byId("table-file");
const run = latestOnly(byId("table-status"));
let file = null;
let job = null;

picker.addEventListener("change", () => {
  open(picker.files[0]);
  picker.value = ""; // or the same file could not be chosen again
});

// Anywhere on the page, since a near miss would make the browser leave for the file.
for (const type of ["dragover", "dragleave", "drop"]) {
  addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    byId("drop-zone").classList.toggle("hovered", type === "dragover");
    if (type === "drop") open(event.dataTransfer.files[0]);
  });
}

addEventListener("beforeunload", (event) => {
  if (job?.hasUnsavedDecisions) event.preventDefault();
});

byId("reading-form").addEventListener("submit", (event) => event.preventDefault());
byId("reading-form").addEventListener("change", read);

byId("columns-form").addEventListener("submit", (event) => {
  event.preventDefault();
  if (!discardJob()) return;
  const table = chosenTable();
  run("Reading the names…", async (signal) => {
    const { names, warnings } = await call("table/names", table, signal);
    warn(warnings);
    if (!names.length) throw new Error("That column holds no names.");
    job = new Job(table, names);
    offerDownloads(job);
    byId("table-setup").open = false;
    link();
  });
});

byId("continue").addEventListener("click", link);
byId("stop").addEventListener("click", () =>
  run("", () => "Stopped. Rows that are not linked stay blank in the download."),
);

function open(chosen) {
  if (!chosen || !discardJob()) return;
  file = chosen;
  location.hash = "table";
  byId("file-name").textContent = file.name;
  byId("drop-zone").classList.add("filled");
  resetSetup(file);
  read();
}

function read() {
  warn([]);
  run("Reading the table…", async (signal) => {
    const table = await preview(file, signal);
    warn(table.warnings);
    return counted(table.row_count, "row");
  });
}

function discardJob() {
  if (job?.hasUnsavedDecisions && !confirm(UNSAVED)) return false;
  job = null;
  byId("review").hidden = byId("table-progress").hidden = true;
  return true;
}

function link() {
  const own = job;
  run("Linking…", async (signal) => {
    const [started, before] = [performance.now(), own.items.length];
    showRunning(true);
    try {
      while (!own.isComplete) {
        showProgress((performance.now() - started) / (own.items.length - before));
        await own.linkMore(signal);
      }
    } finally {
      if (own === job) showRunning(false);
    }
    const rows = own.names.reduce((sum, name) => sum + name.rows, 0);
    return `${counted(own.names.length, "distinct name")} in ${counted(rows, "row")}`;
  });
}

function showRunning(running) {
  showProgress(NaN);
  byId("table-progress").hidden = job.isComplete;
  byId("stop").hidden = !running;
  byId("continue").hidden = running;
  byId("review").hidden = running || !job.items.length;
  if (!running) showReview(job);
  const next = running ? "stop" : job.isComplete ? "review-heading" : "continue";
  byId(next).focus({ preventScroll: true });
}

function showProgress(millisecondsEach) {
  const [value, max] = [job.items.length, job.names.length];
  Object.assign(document.querySelector("progress"), { max, value });
  const seconds = Math.ceil((millisecondsEach * (max - value)) / 1000);
  const left = seconds < 90 ? `${seconds} s` : `${Math.round(seconds / 60)} min`;
  byId("progress-note").textContent =
    `${number(value)} of ${counted(max, "name")}` +
    (Number.isFinite(seconds) ? `, about ${left} left` : "");
}

function warn(warnings) {
  byId("table-warnings").replaceChildren(...warnings.map((text) => element("li", {}, text)));
}
