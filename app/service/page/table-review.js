// The list of answers to review, a page at a time so that a table's size does not matter.

import { byId, counted, element, folded, isolated, muted, number } from "./dom.js";
import { searchEntity } from "./entity-search.js";
import { bestOf, certainty, entityLine, fieldLine, percent } from "./entity.js";
import { NO_ENTITY, candidatesOf, decisionOf, earlierOf, hasMoved, isDoubtful, isSureLink } from "./table-job.js";

const PAGE_ITEMS = 25;
const GROUPS = {
  all: () => true,
  doubtful: (item) => !decisionOf(item) && isDoubtful(item),
  none: (item) => (decisionOf(item) ?? bestOf(item.answer)).id === null,
  reviewed: decisionOf,
};

const filter = byId("review-filter");
const accept = byId("accept-sure");
const list = byId("review-rows");
let job = null;
let ordered = [];
let shown = []; // not filtered again after a decision: a row must not vanish under the pointer
let first = 0;
let accepted = []; // by the last click on Accept, which the next one undoes

export function showReview(reviewed) {
  if (reviewed !== job) filter.reset();
  job = reviewed;
  accepted = [];
  ordered = job.mostDoubtfulFirst();
  applyFilter();
  showCounts();
}

filter.addEventListener("submit", (event) => event.preventDefault());
filter.addEventListener("input", ({ target }) => target.name !== "whole" && applyFilter());
byId("previous-page").addEventListener("click", () => turnPage(-1));
byId("next-page").addEventListener("click", () => turnPage(1));

accept.addEventListener("click", () => {
  const undone = accepted;
  accepted = undone.length ? [] : acceptable();
  job.decide(undone, () => undefined);
  job.decide(accepted, ({ answer }) => bestOf(answer));
  showPage(first);
  showCounts();
});

const acceptable = () => ordered.filter((item) => !decisionOf(item) && isSureLink(item));

list.addEventListener("keydown", (event) => {
  const row = event.target.closest("li");
  const target = {
    ArrowDown: row.nextElementSibling?.querySelector(".held"),
    ArrowUp: row.previousElementSibling?.querySelector(".held"),
    ArrowRight: event.target.nextElementSibling,
    ArrowLeft: event.target.previousElementSibling,
  }[event.key];
  if (!target || event.altKey) return;
  event.preventDefault();
  target.focus();
});

function applyFilter() {
  const wanted = folded(filter.elements.find.value.trim());
  shown = ordered.filter(GROUPS[filter.elements.group.value]);
  if (wanted) shown = shown.filter(({ asked }) => folded(asked.name).includes(wanted));
  showPage(0);
}

function showCounts() {
  for (const radio of filter.elements.group) {
    radio.nextElementSibling.textContent = number(ordered.filter(GROUPS[radio.value]).length);
  }
  const count = accepted.length || acceptable().length;
  accept.textContent = `${accepted.length ? "Undo accepting" : "Accept"} ${counted(count, "sure link")}`;
  accept.disabled = !count;
}

function turnPage(step) {
  showPage(first + step * PAGE_ITEMS);
  list.querySelector(".held").focus();
}

function showPage(start) {
  first = start;
  const end = Math.min(first + PAGE_ITEMS, shown.length);
  list.replaceChildren(...shown.slice(first, end).map(row));
  byId("page-note").textContent = shown.length
    ? `${number(first + 1)}–${number(end)} of ${counted(shown.length, "name")}`
    : "No such names";
  byId("previous-page").disabled = first === 0;
  byId("next-page").disabled = end === shown.length;
}

function row(item) {
  const { asked, lines, answer } = item;
  const { name, context, fields = {} } = asked;
  const decision = decisionOf(item);
  const decide = (chosen) => {
    job.decide([item], () => chosen);
    accepted = accepted.filter((other) => other !== item);
    const redrawn = row(item);
    made.replaceWith(redrawn);
    redrawn.querySelector(".held").focus();
    showCounts();
  };
  const choice = (option) => {
    const held = option.id === (decision ? decision.id : answer.entity);
    const decided = held && Boolean(decision);
    const tone = isDoubtful(item) ? "doubtful" : certainty(answer);
    const classes = ["choice", option.id === null && "narrow", held && "held", held && !decided && tone];
    return element(
      "button",
      {
        className: classes.filter(Boolean).join(" "),
        ariaPressed: String(decided),
        onclick: () => decide(decided ? undefined : option),
      },
      entityLine(option, !option.decided && option.score !== undefined && percent(option.score)),
    );
  };
  const search = async () => {
    const found = await searchEntity(name);
    if (found) decide({ ...found, score: undefined });
  };

  const options = candidatesOf(answer);
  for (const other of [item.earlier && earlierOf(item), decision]) {
    if (other?.id && !options.some(({ id }) => id === other.id)) options.push(other);
  }
  options.push(answer.entity === null ? bestOf(answer) : NO_ENTITY);
  const made = element(
    "li",
    {},
    element(
      "div",
      { className: "asked" },
      isolated(name, "label"),
      context && isolated(context, "context"),
      Object.entries(fields).map(([field, value]) => value && muted(fieldLine(field, value))),
      hasMoved(item) && muted("the file had ", isolated(earlierOf(item).label)),
      answer.decided && muted("decided in the catalogue, until you apply another answer"),
      muted(`line ${number(lines[0])}`, lines.length > 1 && ` and ${number(lines.length - 1)} more`),
    ),
    element(
      "div",
      { className: "choices", role: "group", ariaLabel: name },
      options.map(choice),
      element("button", { className: "choice narrow", onclick: search }, "Search…"),
    ),
  );
  return made;
}
