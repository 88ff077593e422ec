"""Reading and changing the decisions that an index keeps."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pivotlink.indexer.catalogue.catalogue import Catalogue
from pivotlink.indexer.catalogue.opening import open_catalogue
from pivotlink.indexer.engines.decisions import Records
from pivotlink.indexer.engines.store import Store
from pivotlink.linker.decisions import CONTEXT, LANG, Decision, Key, folded
from pivotlink.retriever.retriever import check_mention
from pivotlink.textio.errors import PivotlinkError
from pivotlink.textio.printing import printable
from pivotlink.textio.progress import log
from pivotlink.textio.tables.headers import column_key
from pivotlink.textio.tokens import clean


class Decided(NamedTuple):
    """How many decisions a change added, changed and withdrew, and how many there are now."""

    added: int
    changed: int
    withdrawn: int
    total: int


class Made(NamedTuple):
    """A decision, and where it was given, such as a file and line."""

    decision: Decision
    place: str


def stored_decisions(store: Store) -> list[Decision]:
    return _decisions(store.decisions.read())


def labelled(catalogue: Catalogue, decisions: Sequence[Decision]) -> list[Decision]:
    """Give each decision its entity's label, or mark it as gone."""
    labels = _column(catalogue, "label", decisions)
    return [
        replace(one, label=labels.get(one.id), gone=one.id is not None and one.id not in labels)
        for one in decisions
    ]


def listed_decisions(store: Store) -> list[Decision]:
    """Return the decisions with their labels, and warn of those whose entity is gone."""
    store.manifest()  # there must be an index
    if decisions := stored_decisions(store):
        warn_of_gone(decisions := labelled(open_catalogue(store.open()), decisions))
    return decisions


def warn_of_gone(decisions: Sequence[Decision]) -> None:
    if gone := [one for one in decisions if one.gone]:
        log.warning(
            "%s decision(s) name an entity that is gone from the catalogue, such as %r for %r. "
            "They answer no entity until changed or withdrawn: see `pivotlink decide --list`",
            f"{len(gone):,}",
            gone[0].id,
            gone[0].mention,
        )


def change_decisions(
    store: Store,
    catalogue: Catalogue,
    fields: Collection[str],
    made: Sequence[Made],
    withdrawn: Sequence[Decision | str],
) -> Decided:
    """Withdraw, then add, all or nothing. A name alone withdraws every decision on it."""
    ids = _column(catalogue, "id", [decision for decision, _ in made])
    new = _checked(made, ids, fields)
    names = {folded(one) for one in withdrawn if isinstance(one, str)}
    keys = {one.key for one in withdrawn if isinstance(one, Decision)}
    outcome, known = Decided(0, 0, 0, 0), {None, *ids.values()}

    def edit(records: Records) -> Records:
        nonlocal outcome
        old = {one.key: one for one in _decisions(records)}
        kept = {k: one for k, one in old.items() if k not in keys and folded(k[0]) not in names}
        fresh = {k: one for k, one in new.items() if k not in kept or kept[k].id != one.decision.id}
        # One whose entity has gone may be given again, as it is when a list is read back.
        _refuse_unknown(fresh.values(), known)
        after = [one for key, one in kept.items() if key not in fresh]
        after += [one.decision for one in fresh.values()]
        added = len(after) - len(kept)
        outcome = Decided(added, len(fresh) - added, len(old) - len(kept), len(after))
        return [{"mention": one.mention, "id": one.id, "fields": one.fields} for one in after]

    store.decisions.change(edit)
    if withdrawn and not outcome.withdrawn:
        log.warning("Nothing was withdrawn, since the index has no such decision")
    return outcome


def _decisions(records: Records) -> list[Decision]:
    return [Decision(one["mention"], one["id"], one["fields"]) for one in records]


def _column(
    catalogue: Catalogue, name: str, decisions: Sequence[Decision]
) -> dict[str | None, str]:
    """Map the decisions' ids that the catalogue has to one of its columns."""
    found = catalogue.find_entities([one.id for one in decisions if one.id is not None])
    values = catalogue.field(name, np.array(list(found.values()), np.int64))
    return dict(zip(found, values, strict=True))


def _checked(
    made: Sequence[Made], ids: dict[str | None, str], fields: Collection[str]
) -> dict[Key, Made]:
    """Spell ids and fields as the catalogue does, and refuse decisions that cannot all hold."""
    spellings = {column_key(name): name for name in (CONTEXT, LANG, *fields)}
    new: dict[Key, Made] = {}
    for decision, place in made:
        try:
            decision = _tidied(decision, ids, spellings)
        except PivotlinkError as error:
            raise PivotlinkError(f"{place}: {error}") from None
        first, first_place = new.setdefault(decision.key, Made(decision, place))
        if first.id != decision.id:
            raise PivotlinkError(
                f"{place}: {decision.mention!r} is {_shown(decision.id)} here, and "
                f"{_shown(first.id)} at {first_place}; make them agree, or tell them apart by a "
                "field or a context"
            )
    return new


def _tidied(decision: Decision, ids: dict[str | None, str], spellings: dict[str, str]) -> Decision:
    if not (mention := clean(decision.mention)):
        raise PivotlinkError("the mention is blank")
    check_mention(mention)
    fields = {}
    for name, value in decision.fields.items():
        if column_key(name) not in spellings:
            known = ", ".join(spellings.values())
            raise PivotlinkError(f"there is no field {printable(name, 60)!r}, only {known}")
        fields[spellings[column_key(name)]] = clean(value)
    return Decision(mention, ids.get(decision.id, decision.id), fields)


def _refuse_unknown(made: Iterable[Made], known: set[str | None]) -> None:
    if unknown := [one for one in made if one.decision.id not in known]:
        decision, place = unknown[0]
        others = f" (nor those of {len(unknown) - 1:,} more)" if unknown[1:] else ""
        raise PivotlinkError(
            f"{place}: the catalogue has no id {_shown(decision.id)}{others}; nothing was changed"
        )


def _shown(id_: str | None) -> str:
    return "no entity" if id_ is None else repr(printable(id_, 200))
