// A name's pivots and candidates, with the reasons for each score, by both methods.

import { call } from "./api.js";
import { byId, element, isolated, latestOnly, muted, offerExamples } from "./dom.js";
import { bar, entityLine, percent } from "./entity.js";

const form = byId("name-form");
const run = latestOnly(byId("name-status"));

offerExamples(form, form.elements.mention);

form.addEventListener("submit", (event) => {
  event.preventDefault();
  const { mention, context, lang } = Object.fromEntries(new FormData(form));
  const asked = { mention, lang: lang.trim() || undefined, top: 5, explain: true };
  byId("name-result").hidden = true;
  run("Looking up…", async (signal) => {
    const [ours, papers] = await Promise.all([
      call("retrieve", { ...asked, context: context.trim() || undefined }, signal),
      call("retrieve", { ...asked, method: "paper" }, signal),
    ]);
    const highest = papers.candidates[0]?.score;
    show(byId("by-default"), ours, (score) => [percent(score), score]);
    show(byId("by-paper"), papers, (score) => [score.toFixed(2), score / highest]);
    byId("name-result").hidden = false;
  });
});

function show(place, { pivots = [], candidates }, scale) {
  const words = new Set(candidates[0]?.matched.toLowerCase().split(/[^\p{L}\p{N}]+/u));
  const isUsed = ({ english }) => words.has(english) || english === candidates[0]?.reasons?.pivot;
  const terms = [...Map.groupBy(pivots, ({ source }) => source)].flatMap(([source, own]) => [
    element("dt", {}, isolated(source)),
    element("dd", {}, own.map((pivot) => chip(pivot, isUsed(pivot)))),
  ]);
  const items = candidates.map((found) => candidate(found, ...scale(found.score)));
  place.replaceChildren(
    part("English pivots", element("dl", { className: "pivots" }, terms)),
    part("Candidates", element("ol", { className: "candidates" }, items)),
  );
}

const part = (heading, list) =>
  element("div", {}, element("h4", {}, heading), list.hasChildNodes() ? list : muted("None"));

function chip({ english, weight, origin }, isUsed) {
  const className = isUsed ? "chip used" : "chip";
  const note = muted(`${weight.toFixed(2)} ${origin}`);
  return element("span", { className }, isolated(english), " ", note);
}

function candidate(found, figure, share) {
  const alias = found.matched === found.label ? {} : { "found as": found.matched };
  const reasons = Object.entries({ ...alias, ...found.reasons }).map(([name, value]) =>
    element(
      "span",
      {},
      muted(name),
      " ",
      isolated(typeof value === "number" ? value.toFixed(2) : value),
    ),
  );
  const why = element("p", { className: "reasons" }, reasons);
  return element("li", {}, entityLine(found, figure), bar(share), why);
}
