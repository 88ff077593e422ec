// A name's pivots and candidates, with the reasons for each score, by both methods.

import { call } from "./api.js";
import { byId, element, folded, isolated, latestOnly, muted } from "./dom.js";
import { keepDrafts } from "./drafts.js";
import { bar, chance, entityLine } from "./entity.js";
import { checkLength } from "./server.js";

const form = byId("name-form");
const run = latestOnly(byId("name-status"));

keepDrafts(form, form.elements.mention);

form.addEventListener("submit", (event) => {
  event.preventDefault();
  const { mention, context, lang } = Object.fromEntries(new FormData(form));
  const asked = { mention, lang: lang.trim() || undefined, top: 5, explain: true };
  byId("name-result").hidden = true;
  run("Looking up…", async (signal) => {
    await checkLength("name", mention, "mention_characters", "A passage goes in the Text view.", signal);
    await checkLength("context", context, "context_characters", "Shorten it.", signal);
    const [ours, papers] = await Promise.all([
      call("retrieve", { ...asked, context: context.trim() || undefined }, signal),
      call("retrieve", { ...asked, method: "paper" }, signal),
    ]);
    const highest = papers.candidates[0]?.score;
    show(byId("by-default"), ours, (found) => [chance(found), found.score], signed);
    show(byId("by-paper"), papers, ({ score }) => [score.toFixed(2), score / highest], (value) => value.toFixed(2));
    byId("name-result").hidden = false;
  });
});

const signed = (value) => `${value < 0 ? "−" : "+"}${Math.abs(value).toFixed(2)}`;

const spacedWords = (text) => ` ${folded(text)} `.replace(/[^\p{L}\p{N}]+/gu, " ");

function show(place, { pivots = [], candidates, decided }, scale, spell) {
  const { matched = "", reasons } = candidates[0] ?? {};
  const isUsed = ({ english }) =>
    spacedWords(matched).includes(spacedWords(english)) || english === reasons?.pivot;
  const terms = [...Map.groupBy(pivots, ({ source }) => source)].flatMap(([source, own]) => [
    element("dt", {}, isolated(source)),
    element("dd", {}, own.map((pivot) => chip(pivot, isUsed(pivot)))),
  ]);
  const items = candidates.map((found) => candidate(found, ...scale(found), spell));
  place.replaceChildren(
    part("Pivots", element("dl", { className: "pivots" }, terms)),
    part("Candidates", element("ol", { className: "candidates" }, items), decided && "Decided: no entity"),
  );
}

const part = (heading, list, empty) =>
  element("div", {}, element("h4", {}, heading), list.hasChildNodes() ? list : muted(empty || "None"));

function chip({ english, weight, origin }, isUsed) {
  const className = isUsed ? "chip used" : "chip";
  const note = muted(`${weight.toFixed(2)} ${origin}`);
  return element("span", { className }, isolated(english), " ", note);
}

function candidate(found, figure, share, spell) {
  const alias = found.matched === found.label ? {} : { "found as": found.matched };
  const reasons = Object.entries({ ...alias, ...found.reasons }).map(([name, value]) =>
    element(
      "span",
      {},
      muted(name),
      " ",
      isolated(typeof value === "number" ? spell(value) : value),
    ),
  );
  const why = element("p", { className: "reasons" }, reasons);
  return element("li", {}, entityLine(found, figure), bar(share), why);
}
