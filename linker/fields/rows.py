"""Links names together with the other values of their rows."""

from collections.abc import Callable, Sequence

from pivotlink.linker.documents import Name
from pivotlink.linker.fields.matching import Matcher, selection
from pivotlink.linker.fields.weighing import weighed, with_contradicted
from pivotlink.linker.mentions import Link
from pivotlink.retriever.results import NOTHING, Selection

# Links each name by its words and context alone, to one of some entities or to any.
Search = Callable[[Sequence[Name], Sequence[Selection | None]], list[Link]]

_LIKELY = 0.5


def link_rows(
    names: Sequence[Name], matcher: Matcher, search: Search, show_contradicted: bool
) -> list[Link]:
    """Search only among the entities that a row's fields leave possible, and weigh those found."""
    matches = [matcher.matches(name.fields) if name.fields else [] for name in names]
    chosen = list(map(selection, matches))
    asked = [row for row, own in enumerate(chosen) if own is None or len(own.entities)]
    links = [Link((0, len(name.text)), NOTHING, "MISC") for name in names]
    found = search([names[row] for row in asked], [chosen[row] for row in asked])
    for row, link in zip(asked, found, strict=True):
        links[row] = (
            link._replace(ranking=weighed(link.ranking, matches[row])) if matches[row] else link
        )
    unlinked = [
        row
        for row, link in enumerate(links)
        if show_contradicted and chosen[row] is not None and link.entity(_LIKELY) is None
    ]
    by_name = search([names[row] for row in unlinked], [None] * len(unlinked)) if unlinked else []
    for row, link in zip(unlinked, by_name, strict=True):
        ranking = with_contradicted(links[row].ranking, link.ranking, matches[row])
        links[row] = links[row]._replace(ranking=ranking)
    return links
