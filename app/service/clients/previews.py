"""The page about one entity, for OpenRefine's links and its preview frame.

OpenRefine puts an id into an address with its # unescaped, and a browser keeps what follows to
itself. The frame runs no scripts. So the page for a cut id has every entity that it may stand for,
and the style sheet shows the one that the address points at.
"""

from html import escape
from urllib.parse import unquote, unquote_plus

from fastapi import HTTPException

from pivotlink.indexer.sources.iris import name_from_id
from pivotlink.results import Entity
from pivotlink.service.backend import Backend

_END = ";"  # tells a whole id from a cut one
TEMPLATE = "{{id}}" + _END
MOST_ALIKE = 5000

_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<title>{title}</title>
<link rel="stylesheet" href="/static/preview.css">
{body}
</html>
"""
_ENTITY = '<h1 dir="auto">{}</h1><p class="facts">{}</p><p dir="auto">{}</p>'
_SCRIPT = '<script src="/static/preview.js"></script>'
_NOTE = "<p>Follow the link to see this entity.</p>"


async def page(backend: Backend, spelled: str) -> str:
    """Return the page for what an address has in the place of `TEMPLATE`."""
    bare = spelled.removesuffix(_END)
    # The addresses that OpenRefine writes into cells have + for a space.
    ids = [unquote(bare), unquote_plus(bare)]
    found = next(filter(None, await backend.entities(ids)), None)
    start = unquote(spelled) + "#"
    may_be_cut = not (found and spelled.endswith(_END))
    alike = await backend.ids_starting_with(start, MOST_ALIKE + 1) if may_be_cut else []
    if len(alike) > MOST_ALIKE:
        return _PAGE.format(title="pivotlink", body=_SCRIPT + _NOTE)
    if alike:
        sections = "".join(
            f'<section id="{escape(one.id.removeprefix(start) + _END)}">{_described(one)}</section>'
            for one in filter(None, await backend.entities(alike))
        )
        otherwise = _described(found) if found else _NOTE
        return _PAGE.format(title="pivotlink", body=f"{_SCRIPT}{sections}<div>{otherwise}</div>")
    if not found:
        raise HTTPException(404, f"the catalogue has no entity {ids[0][:200]}")
    return _PAGE.format(title=escape(found.label), body=_described(found))


def _described(entity: Entity) -> str:
    facts = " · ".join([entity.id, *map(name_from_id, entity.types)])
    about = entity.description or ", ".join(entity.aliases[:10])
    return _ENTITY.format(*map(escape, (entity.label, facts, about)))
