// A text with its mentions marked, and the chosen mention's entity beside it.

import { call } from "./api.js";
import { byId, counted, element, isolated, latestOnly, muted } from "./dom.js";
import { keepDrafts } from "./drafts.js";
import { bar, bestOf, certainty, chance, entityLine } from "./entity.js";
import { checkLength } from "./server.js";

const TYPES = {
  PER: "a person",
  GPE: "a country, region or town",
  ORG: "an organisation",
  LOC: "a natural place",
  FAC: "a building or structure",
};

const form = byId("text-form");
const marked = byId("marked-text");
const details = byId("mention-details");
const run = latestOnly(byId("text-status"));
let chosen = null;

keepDrafts(form, form.elements.text);

form.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
});

form.addEventListener("submit", (event) => {
  event.preventDefault();
  const { text, lang } = form.elements;
  const asked = { text: text.value, lang: lang.value.trim() || undefined, runners_up: 3 };
  byId("text-result").hidden = true;
  run("Linking…", async (signal) => {
    await checkLength("text", asked.text, "text_characters", "Link it in parts.", signal);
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
  // Drawn by the style sheet, so that copying the text gives the text alone.
  const tag = element("span");
  tag.dataset.answer = `${bestOf(mention).label} · ${chance(mention)}`;
  const made = element(
    "mark",
    { className: certainty(mention), role: "button", tabIndex: -1 },
    mention.text,
    tag,
  );
  if (/\p{L}/u.test(mention.text)) made.dir = "auto";
  made.classList.toggle("short", mention.text.length < 24);
  made.addEventListener("focus", () => choose(made, mention));
  return made;
}

function choose(made, mention) {
  if (chosen) Object.assign(chosen, { tabIndex: -1, ariaCurrent: null });
  chosen = Object.assign(made, { tabIndex: 0, ariaCurrent: "true" });
  const others = (mention.runners_up ?? []).map((other) => element("li", {}, withChance(other)));
  const type = mention.type && muted(`${mention.type}: ${TYPES[mention.type]}`);
  details.replaceChildren(
    element("h3", {}, isolated(mention.text), " ", type),
    element("div", { className: certainty(mention) }, withChance(bestOf(mention))),
    element("h4", {}, others.length ? "Runners-up" : "No runners-up"),
    element("ol", { className: "runners-up" }, others),
  );
  details.scrollTop = 0;
}

const withChance = (found) => [entityLine(found, chance(found)), bar(found.score)];
