// A text with its mentions marked, and the chosen mention's entity beside it.

import { call } from "./api.js";
import { byId, counted, element, isolated, latestOnly, muted, offerExamples } from "./dom.js";
import { bar, bestOf, certainty, entityLine, percent } from "./entity.js";

const form = byId("text-form");
const marked = byId("marked-text");
const details = byId("mention-details");
const run = latestOnly(byId("text-status"));
let chosen = null;

offerExamples(form, form.elements.text);

form.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
});

form.addEventListener("submit", (event) => {
  event.preventDefault();
  const { text, lang } = form.elements;
  const asked = { text: text.value, lang: lang.value.trim() || undefined, runners_up: 3 };
  byId("text-result").hidden = true;
  run("Linking…", async (signal) => {
    const { mentions } = await call("link", asked, signal);
    show(asked.text, mentions);
    const linked = mentions.filter((mention) => mention.entity !== null).length;
    return `${counted(mentions.length, "mention")}, ${linked} linked`;
  });
});

marked.addEventListener("keydown", (event) => {
  const forward = { ArrowRight: true, ArrowDown: true, ArrowLeft: false, ArrowUp: false }[event.key];
  if (forward === undefined || event.altKey) return;
  event.preventDefault();
  (forward ? chosen?.nextElementSibling : chosen?.previousElementSibling)?.focus();
});

function show(text, mentions) {
  const characters = Array.from(text); // offsets count code points
  const parts = new DocumentFragment();
  let done = 0;
  for (const mention of mentions) {
    parts.append(characters.slice(done, mention.start).join(""), mark(mention));
    done = mention.end;
  }
  parts.append(characters.slice(done).join(""));
  marked.replaceChildren(parts);
  details.hidden = !mentions.length;
  if (mentions.length) choose(marked.firstElementChild, mentions[0]);
  byId("text-result").hidden = false;
}

function mark(mention) {
  const made = element(
    "mark",
    { className: certainty(mention), role: "button", tabIndex: -1 },
    mention.text,
  );
  made.classList.toggle("short", mention.text.length < 24);
  // Drawn by the style sheet, so that copying the text gives the text alone.
  made.dataset.answer = `${bestOf(mention).label} · ${percent(mention.score)}`;
  made.addEventListener("focus", () => choose(made, mention));
  return made;
}

function choose(made, mention) {
  if (chosen) Object.assign(chosen, { tabIndex: -1, ariaCurrent: null });
  chosen = Object.assign(made, { tabIndex: 0, ariaCurrent: "true" });
  const others = (mention.runners_up ?? []).map((other) => element("li", {}, withChance(other)));
  details.replaceChildren(
    element("h3", {}, isolated(mention.text), " ", mention.type && muted(mention.type)),
    element("div", { className: certainty(mention) }, withChance(bestOf(mention))),
    element("h4", {}, others.length ? "Runners-up" : "No runners-up"),
    element("ol", { className: "runners-up" }, others),
  );
}

const withChance = (found) => [entityLine(found, percent(found.score)), bar(found.score)];
