// A name's pivots and candidates, with the reasons for each score, by both methods.

import { call } from "./api.js";
import { byId, element, isolated, latestOnly, muted, offerExamples } from "./dom.js";
import { bar, entityLine, percent } from "./entity.js";

const MEANINGS = {
  "mention matched": "How much of what you typed is accounted for by this name",
  "name matched": "How much of this name is accounted for by what you typed",
  meaning: "How near the two are in meaning, as wholes",
  spelling: "How near the two are in spelling, across scripts",
  fame: "The entity’s popularity",
  context: "What the context added to the log odds",
  pivot: "The English wording that found this name",
  similarity: "The pivot’s similarity to what you typed",
  BM25: "The search engine’s score for the pivot and this name",
};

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
  const bySource = [...Map.groupBy(pivots, (pivot) => pivot.source)];
  const items = candidates.map((found) => candidate(found, ...scale(found.score)));
  place.replaceChildren(
    element("h4", {}, pivots.length ? "English pivots" : "No pivots"),
    element("dl", { className: "pivots" }, bySource.flatMap(pivotsOf)),
    element("h4", {}, items.length ? "Candidates" : "No candidates"),
    element("ol", { className: "candidates" }, items),
  );
}

function pivotsOf([source, pivots]) {
  const chips = pivots.map(({ english, weight, origin }) =>
    element("span", { className: "chip" }, isolated(english), " ", muted(`${weight.toFixed(2)} ${origin}`)),
  );
  return [element("dt", {}, isolated(source)), element("dd", {}, chips)];
}

function candidate(found, figure, share) {
  const alias = found.matched === found.label ? {} : { "found as": found.matched };
  const reasons = Object.entries({ ...alias, ...found.reasons }).map(([name, value]) =>
    element(
      "span",
      { title: MEANINGS[name] ?? "" },
      muted(name),
      " ",
      isolated(typeof value === "number" ? value.toFixed(2) : value),
    ),
  );
  const why = element("p", { className: "reasons" }, reasons);
  return element("li", {}, entityLine(found, figure), bar(share), why);
}
