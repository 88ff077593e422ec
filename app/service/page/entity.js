// How entities and their chances look, in every view.

import { element, isolated } from "./dom.js";

export const SURE = 0.9;

// Rounded down, so that nothing claims to be certain and no doubtful answer reads as 90%.
export const percent = (chance) =>
  chance < 0.01 ? "<1%" : `${Math.min(99, Math.floor(chance * 100 + 1e-9))}%`;

export const certainty = ({ entity, score }) =>
  entity === null ? "none" : score >= SURE ? "sure" : "doubtful";

/** A mention's own entity, in the shape of a candidate. */
export const bestOf = ({ entity, label, description, fields, score, agreement, decided }) => ({
  id: entity,
  label: label ?? "No entity",
  description,
  fields,
  score,
  agreement,
  decided,
});

export const chance = ({ score, decided }) => (decided ? "decided" : percent(score));

export function bar(share) {
  const filled = element("span");
  filled.style.width = `${100 * Math.max(0, Math.min(1, share))}%`;
  return element("span", { className: "meter" }, filled);
}

export function entityLine({ id, label, description, fields = {}, agreement = {} }, figure) {
  const verdict = ([field, state]) => element("span", { className: state }, fieldLine(`${field} ${state}`, fields[field]));
  const others = Object.entries(fields).filter(([field]) => !Object.hasOwn(agreement, field));
  const about = [description && isolated(description), ...others.map((pair) => fieldLine(...pair))].filter(Boolean);
  return element(
    "span",
    { className: "entity" },
    element("span", { className: "names" }, isolated(label, "label"), " ", id && isolated(id, "id")),
    figure && element("span", { className: "figure" }, figure),
    element("span", { className: "agreement" }, Object.entries(agreement).map(verdict)),
    element("span", { className: "description" }, about.flatMap((part, place) => [place > 0 && " · ", part])),
  );
}

export const fieldLine = (name, value) => element("span", {}, isolated(name), value && [": ", isolated(value)]);
