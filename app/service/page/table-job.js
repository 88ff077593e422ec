// One column's names, the linker's answers so far, and the reviewer's decisions.

import { call } from "./api.js";
import { SURE, bestOf } from "./entity.js";
import { keep, kept } from "./table-store.js";

const BATCH_NAMES = 32; // few enough for steady progress, and for others to get their turn
const RUNNERS_UP = 2;

export const NO_ENTITY = { id: null, label: "No entity" };

export class Job {
  linked = 0;
  #changes = 0;
  #savedChanges = 0;

  /** `start` has the `table` as the routes take it, their `names`, and what the view restores. */
  constructor(start) {
    this.start = start;
    /** In the table's order. The first `linked` have an `answer`, and any may have a `decision`. */
    this.items = start.names.map((name, place) => {
      const decision = name.earlier?.decided ? earlierOf(name) : undefined;
      return { ...name, place, decision };
    });
  }

  static begin(start) {
    keep([["start", 0, start]]);
    return new Job(start);
  }

  static async restore() {
    const [[start], answers, decisions, applied, [unsaved]] = await kept(
      "start", "answers", "decision", "applied", "unsaved",
    );
    if (!start) return null;
    const job = new Job(start[1]);
    for (const [first, results] of answers) job.#answer(first, results);
    for (const [place, decision] of decisions) job.items[place].decision = decision;
    for (const [place, isApplied] of applied) job.items[place].isApplied = isApplied;
    job.#changes = unsaved?.[1] ? 1 : 0;
    return job;
  }

  get isComplete() {
    return this.linked === this.items.length;
  }

  get hasUnsavedDecisions() {
    return this.#changes > this.#savedChanges;
  }

  async linkMore(signal) {
    const first = this.linked;
    const names = this.items.slice(first, first + BATCH_NAMES).map(({ asked }) => asked);
    const request = { names, column_kind: this.start.column_kind, runners_up: RUNNERS_UP };
    const { results } = await call("link/names", request, signal);
    signal.throwIfAborted();
    this.#answer(first, results);
    keep([["answers", first, results]]);
  }

  #answer(first, results) {
    results.forEach((answer, offset) => (this.items[first + offset].answer = answer));
    this.linked = first + results.length;
  }

  /** `choose` gives an item a candidate, NO_ENTITY, or undefined to leave it to the linker again. */
  decide(items, choose) {
    const changed = items.map((item) => ["decision", item.place, (item.decision = choose(item))]);
    this.#changes += 1;
    keep([...changed, ["unsaved", 0, true]]);
  }

  /** Decisions that are made while `save` runs still count as unsaved. */
  async saveWith(save) {
    const changes = this.#changes;
    const outcome = await save();
    this.#savedChanges = changes;
    keep([["unsaved", 0, this.hasUnsavedDecisions]]);
    return outcome;
  }

  answers() {
    return this.items.filter((item) => item.answer || item.decision).map(finalAnswer);
  }

  decisions() {
    return this.items
      .filter(({ decision }) => decision)
      .map(({ key, decision }) => ({ ...key, id: decision.id }));
  }

  /** Put the decisions in force, and take back those that were applied and have been undone. */
  async apply(signal) {
    const changed = this.items.filter(({ decision, isApplied }) => Boolean(decision) !== Boolean(isApplied));
    const withdraw = changed.filter(({ isApplied }) => isApplied).map(({ key }) => key);
    const counts = await call("decisions", { decisions: this.decisions(), withdraw }, signal);
    keep(changed.map((item) => ["applied", item.place, (item.isApplied = !item.isApplied)]));
    return counts;
  }

  /** Doubtful answers, then those with surely no entity, then sure links; each least sure first. */
  mostDoubtfulFirst() {
    const rank = (item) => (hasMoved(item) ? 0 : item.answer.score + (isSureLink(item) ? 1 : 0));
    return this.items.slice(0, this.linked).sort((one, other) => rank(one) - rank(other));
  }
}

export const earlierOf = ({ earlier: { id, label } }) => (id === null ? NO_ENTITY : { id, label });

/** The uploaded table had another answer, which may be a correction that shows no sign. */
export const hasMoved = ({ earlier, answer }) => earlier && !earlier.decided && earlier.id !== answer.entity;

export const isDoubtful = (item) => item.answer.score < SURE || hasMoved(item);

export const isSureLink = (item) => item.answer.entity !== null && !isDoubtful(item);

/** The reviewer's decision, or else one that the catalogue already holds. */
export const decisionOf = ({ answer, decision }) => decision ?? (answer?.decided ? bestOf(answer) : undefined);

export const candidatesOf = (answer) => [
  ...(answer.entity === null ? [] : [bestOf(answer)]),
  ...(answer.runners_up ?? []),
];

function finalAnswer(item) {
  const decision = decisionOf(item);
  const { lines, answer = { entity: null } } = item;
  const { id, label, score } = decision ? { ...decision, score: 1 } : bestOf(answer);
  return {
    lines,
    entity: id,
    label: id === null ? null : label,
    score,
    decided: Boolean(decision),
    type: id === answer.entity ? answer.type : null, // it may have come from the rejected entity
    runners_up: candidatesOf(answer)
      .filter((other) => other.id !== id)
      .slice(0, RUNNERS_UP)
      .map((other) => [other.id, other.label, other.score, other.agreement ?? {}]),
  };
}
