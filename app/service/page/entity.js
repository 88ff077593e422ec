// How entities and their chances look, in every view.

import { element, isolated } from "./dom.js";

export const SURE = 0.8;

// Rounded down, so that nothing claims to be certain and no doubtful answer reads as 80%.
export const percent = (chance) =>
  chance < 0.01 ? "<1%" : `${Math.min(99, Math.floor(chance * 100 + 1e-9))}%`;

export const certainty = ({ entity, score }) =>
  entity === null ? "none" : score >= SURE ? "sure" : "doubtful";

/** A mention's own entity, in the shape of a candidate. */
export const bestOf = ({ entity, label, description, score }) => ({
  id: entity,
  label: label ?? "No entity",
  description,
  score,
});

export function bar(share) {
  const filled = element("span");
  filled.style.width = `${100 * Math.max(0, Math.min(1, share))}%`;
  return element("span", { className: "meter" }, filled);
}

export function entityLine({ id, label, description }, figure) {
  return element(
    "span",
    { className: "entity" },
    element("span", { className: "names" }, isolated(label, "label"), " ", id && isolated(id, "id")),
    figure && element("span", { className: "figure" }, figure),
    description && element("span", { className: "description" }, isolated(description)),
  );
}
