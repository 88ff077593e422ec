// A dialog that lists the catalogue's decisions, each of which can be withdrawn.

import { call } from "./api.js";
import { byId, counted, element, folded, isolated, latestOnly, muted } from "./dom.js";
import { entityLine, fieldLine } from "./entity.js";

const MOST_SHOWN = 50;

const find = byId("find-decision");
const run = latestOnly(byId("decisions-status"));
let decisions = [];

byId("list-decisions").addEventListener("click", () => {
  decisions = [];
  find.value = "";
  show();
  byId("decisions-dialog").showModal();
  run("Reading the decisions…", load);
});

find.addEventListener("input", () => run("", show));

async function load(signal) {
  ({ decisions } = await call("decisions", undefined, signal));
  return show();
}

function show() {
  const wanted = folded(find.value.trim());
  const found = decisions.filter(({ mention }) => folded(mention).includes(wanted));
  byId("decisions").replaceChildren(...found.slice(0, MOST_SHOWN).map(row));
  return (found.length > MOST_SHOWN ? `The first ${MOST_SHOWN} of ` : "") + counted(found.length, "decision");
}

function row({ mention, fields = {}, id, label, gone }) {
  const onclick = () =>
    run("Withdrawing…", async (signal) => {
      await call("decisions", { withdraw: [{ mention, fields }] }, signal);
      await load(signal);
      return "Withdrawn. It no longer holds when you next link.";
    });
  const conditions = Object.entries(fields).map(([name, value]) => muted(fieldLine(name, value || "(blank)")));
  return element(
    "li",
    {},
    element("div", { className: "asked" }, isolated(mention, "label"), conditions),
    entityLine({ id, label: gone ? "No longer in the catalogue" : id ? label : "No entity" }),
    element("button", { onclick }, "Withdraw"),
  );
}
