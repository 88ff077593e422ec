"""Which rows of a linked table a person has changed or confirmed. The others are no decisions."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from pivotlink.batch.answering import Answering
from pivotlink.batch.tables.linking import Query
from pivotlink.decisions.files import unescaped
from pivotlink.decisions.keeping import Made
from pivotlink.linker.decisions import folded
from pivotlink.linker.documents import field_columns
from pivotlink.linker.options import ColumnKind, LinkOptions
from pivotlink.results import Entity, Mention
from pivotlink.textio.printing import printable
from pivotlink.textio.progress import batches_with_progress, log

_UNMARKED = ("", "no", "n", "false", "0")
_SAMPLE_ROWS, _SAMPLE_CHARS = 16, 200
_BATCH_ROWS = 256
_SAME_SCORE = 0.05
_LEAST_SUPPORT = 0.5  # one likely link; any column gives a few faint ones


class Reviewed(NamedTuple):
    """A row's `pivotlink_*` cells. None stands for a column that was deleted or emptied."""

    id: str
    label: str | None
    confidence: str | None
    runners_up: str | None
    decided: str | None

    @property
    def is_marked(self) -> bool:
        return (self.decided or "").casefold() not in _UNMARKED

    def lists(self, id_: str | None) -> bool:
        return f"[{id_}]" in (self.runners_up or "")

    def is_labelled(self, label: str | None) -> bool:
        return folded(unescaped(self.label or "")) == folded(printable(label or ""))

    def may_have_scored(self, score: float) -> bool:
        """A 1, or anything but a number, is a person's."""
        with suppress(ValueError):
            own = float((self.confidence or "").replace(",", "."))
            return own >= 1 or abs(own - score) < _SAME_SCORE
        return True


def reviewed_rows(ids: Sequence[str], cells: Callable[[str], Sequence[str]]) -> list[Reviewed]:
    """`cells` gives the column that ends in `label`, `confidence` and so on, or [] for none."""
    others = map(cells, Reviewed._fields[1:])
    filled = (column if any(column) else [None] * len(ids) for column in others)
    return list(map(Reviewed, map(unescaped, ids), *filled))


def linked_column(
    columns: Mapping[str, Sequence[str]], reviewed: Sequence[Reviewed], linking: Answering
) -> str | None:
    """Return the column whose first cells give the table's answers again, if one stands out."""
    if len(columns) < 2:
        return next(iter(columns), None)
    rows = [row for row, one in enumerate(reviewed) if one.id or one.label or one.runners_up]
    rows, support = rows[:_SAMPLE_ROWS], {}
    for heading, cells in columns.items():
        again = linking.link_names([cells[row][:_SAMPLE_CHARS] for row in rows], threshold=0)
        support[heading] = sum(
            now.score
            for now, was in zip(again, map(reviewed.__getitem__, rows), strict=True)
            if now.entity
            and (now.entity == was.id or was.is_labelled(now.label) or was.lists(now.entity))
        )
    best, second, *_ = sorted(support, key=support.__getitem__, reverse=True)
    return best if support[best] > max(2 * support[second], _LEAST_SUPPORT) else None


def corrections(
    rows: Sequence[tuple[Made, Reviewed, Query]], linking: Answering, kind: ColumnKind
) -> list[Made]:
    """Link the rows again: a namesake's id in the place of another's leaves no other sign."""
    answers = _linked_again([query for _, _, query in rows], linking, kind)
    entities = linking.entities([was.id for _, was, _ in rows])
    verdicts: dict[bool | None, list[Made]] = {True: [], False: [], None: []}
    for (made, was, query), entity in zip(rows, entities, strict=True):
        now = answers[query]
        is_kept = now.decided and (now.entity or "") == (entity.id if entity else was.id)
        verdicts[not is_kept and _is_a_persons(was, entity, now)].append(made)
    decided = {made.decision.key: made for made in verdicts[True]}
    if unclear := [made for made in verdicts[None] if made.decision.key not in decided]:
        log.warning(
            "%s: this row and %s more differ from today's answers, but show no sign of a "
            "correction, and are left out. To keep one, put yes under pivotlink_decided",
            unclear[0].place,
            f"{len(unclear) - 1:,}",
        )
    for decision, place in verdicts[False] + verdicts[None]:
        if (twin := decided.get(decision.key)) and twin.decision.id != decision.id:
            log.warning(
                "%s has the same name and fields as %s, so the decision holds for it too. If it "
                "should not, withdraw it and tell them apart with --match or --context-column",
                place,
                twin.place,
            )
            break
    return verdicts[True]


def shows_a_person(was: Reviewed, entity: Entity | None) -> bool:
    """Tell by a row's own cells that it was decided. `entity` is the catalogue's for its id."""
    if was.is_marked:
        return True
    if not was.id:
        return bool(was.label or was.confidence)
    if entity is None or was.confidence == "" or was.lists(entity.id):
        return True
    return bool(was.label) and not was.is_labelled(entity.label)


def _is_a_persons(was: Reviewed, entity: Entity | None, now: Mention) -> bool | None:
    """Return None if the index or the options of linking may be what has changed."""
    if shows_a_person(was, entity):
        return True
    is_linked = now.entity is not None and now.score >= LinkOptions.threshold
    if entity is None:
        return None if is_linked and not was.lists(now.entity) else False
    if entity.id == now.entity:
        return not (was.confidence or is_linked)
    return was.may_have_scored(now.score) or None


def _linked_again(
    asked: Sequence[Query], linking: Answering, kind: ColumnKind
) -> dict[Query, Mention]:
    answers: dict[Query, Mention] = {}
    for batch in batches_with_progress([*dict.fromkeys(asked)], _BATCH_ROWS, "Comparing", "names"):
        names, contexts, langs, rows = zip(*batch, strict=True)
        linked = linking.link_names(
            names,
            langs,
            context=contexts,
            fields=field_columns(rows),
            column_kind=kind,
            threshold=0,
        )
        answers.update(zip(batch, linked, strict=True))
    return answers
