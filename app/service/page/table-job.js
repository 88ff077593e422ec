// One column's names, the linker's answers so far, and the reviewer's decisions.

import { call } from "./api.js";
import { SURE, bestOf } from "./entity.js";

const BATCH_NAMES = 32; // few enough for steady progress, and for others to get their turn
const RUNNERS_UP = 2;

export const NO_ENTITY = { id: null, label: "No entity" };

export const folded = (text) => text.normalize("NFKC").toLowerCase();

export class Job {
  /** The names that are linked, in the table's order. Each has an `answer`, some a `decision`. */
  items = [];
  #changes = 0;
  #savedChanges = 0;

  constructor(table, names) {
    this.table = table;
    this.names = names;
  }

  get isComplete() {
    return this.items.length === this.names.length;
  }

  get hasUnsavedDecisions() {
    return this.#changes > this.#savedChanges;
  }

  async linkMore(signal) {
    const batch = this.names.slice(this.items.length, this.items.length + BATCH_NAMES);
    const names = batch.map(({ name, context, lang }) => ({ name, context, lang }));
    const { results } = await call("link/names", { names, runners_up: RUNNERS_UP }, signal);
    signal.throwIfAborted();
    this.items.push(...batch.map((name, place) => ({ ...name, answer: results[place] })));
  }

  /** `decision` is a candidate, NO_ENTITY, or undefined to leave it to the linker again. */
  decide(item, decision) {
    item.decision = decision;
    this.#changes += 1;
  }

  /** Hand the answers to `save`. Decisions made while it runs still count as unsaved. */
  async saveWith(save) {
    const changes = this.#changes;
    await save(this.items.map(finalAnswer));
    this.#savedChanges = changes;
  }

  aliases() {
    return this.items
      .filter(({ decision }) => decision?.id)
      .map(({ name, decision }) => ({ id: decision.id, alias: name }));
  }

  /** Corrected names that are another entity's name too, which an alias does not overrule. */
  contestedNames() {
    const isContested = ({ name, answer, decision }) =>
      candidatesOf(answer).some(
        ({ id, label, matched = label }) =>
          id !== decision.id && folded(matched.replace(/ \(.*\)$/, "")) === folded(name),
      );
    return this.items
      .filter((item) => item.decision?.id && item.decision.id !== item.answer.entity)
      .filter(isContested)
      .map(({ name }) => name);
  }

  /** Doubtful answers, then those with surely no entity, then sure links; each least sure first. */
  mostDoubtfulFirst() {
    const rank = ({ answer }) =>
      answer.score + (answer.score >= SURE && answer.entity !== null ? 1 : 0);
    return this.items.toSorted((one, other) => rank(one) - rank(other));
  }
}

export const candidatesOf = (answer) => [
  ...(answer.entity === null ? [] : [bestOf(answer)]),
  ...(answer.runners_up ?? []),
];

function finalAnswer({ answer, decision }) {
  const { id, label, score } = decision ? { ...decision, score: 1 } : bestOf(answer);
  return {
    entity: id,
    label: id === null ? null : label,
    score,
    type: id === answer.entity ? answer.type : null, // it may have come from the rejected entity
    runners_up: candidatesOf(answer)
      .filter((other) => other.id !== id)
      .map((other) => [other.id, other.label, other.score]),
  };
}
