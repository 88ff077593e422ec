// The list of answers to review, a page at a time so that a table's size does not matter.

import { byId, counted, element, isolated, muted, number } from "./dom.js";
import { searchEntity } from "./entity-search.js";
import { SURE, certainty, entityLine, percent } from "./entity.js";
import { NO_ENTITY, candidatesOf, folded } from "./table-job.js";

const PAGE_ITEMS = 25;
const GROUPS = {
  all: () => true,
  doubtful: ({ answer, decision }) => !decision && answer.score < SURE,
  none: ({ answer, decision }) => (decision ? decision.id : answer.entity) === null,
  reviewed: ({ decision }) => decision,
};

const filter = byId("review-filter");
const list = byId("review-rows");
let job = null;
let ordered = [];
let shown = []; // not filtered again after a decision: a row must not vanish under the pointer
let first = 0;

export function showReview(reviewed) {
  if (reviewed !== job) filter.reset();
  job = reviewed;
  ordered = job.mostDoubtfulFirst();
  applyFilter();
  showCounts();
}

filter.addEventListener("submit", (event) => event.preventDefault());
filter.addEventListener("input", applyFilter);
byId("previous-page").addEventListener("click", () => turnPage(-1));
byId("next-page").addEventListener("click", () => turnPage(1));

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
  if (wanted) shown = shown.filter(({ name }) => folded(name).includes(wanted));
  showPage(0);
}

function showCounts() {
  for (const radio of filter.elements.group) {
    radio.nextElementSibling.textContent = number(ordered.filter(GROUPS[radio.value]).length);
  }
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
  const { name, context, line, rows, answer, decision } = item;
  const decide = (chosen) => {
    job.decide(item, chosen);
    const redrawn = row(item);
    made.replaceWith(redrawn);
    redrawn.querySelector(".held").focus();
    showCounts();
  };
  const choice = (option) => {
    const held = option.id === (decision ? decision.id : answer.entity);
    const decided = held && Boolean(decision);
    const tone = answer.score < SURE ? "doubtful" : certainty(answer);
    const classes = ["choice", option.id === null && "narrow", held && "held", held && !decided && tone];
    return element(
      "button",
      {
        className: classes.filter(Boolean).join(" "),
        ariaPressed: String(decided),
        onclick: () => decide(decided ? undefined : option),
      },
      entityLine(option, option.score !== undefined && percent(option.score)),
    );
  };
  const search = async () => {
    const found = await searchEntity(name);
    if (found) decide({ ...found, score: undefined });
  };

  const options = candidatesOf(answer);
  if (decision?.id && !options.some(({ id }) => id === decision.id)) options.unshift(decision);
  options.push({ ...NO_ENTITY, score: answer.entity === null ? answer.score : undefined });
  const made = element(
    "li",
    {},
    element(
      "div",
      { className: "asked" },
      isolated(name, "label"),
      context && isolated(context, "context"),
      muted(`line ${number(line)}`, rows > 1 && ` and ${number(rows - 1)} more`),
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
