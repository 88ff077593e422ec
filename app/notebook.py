"""HTML for notebooks, in which users' text stays text."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape
from typing import Any

from pivotlink.textio.printing import printable

MOST_ROWS = 50
MOST_CHARACTERS = 5000

_CELL_CHARACTERS = 150
# Without these classes a notebook reads the text between two dollar signs as a formula.
_BLOCK = '<div class="tex2jax_ignore mathjax_ignore">{}</div>'
_LINKED = "background:#3b82f633;border-radius:3px;padding:0 2px"
_UNLINKED = "border-bottom:1px dotted"


def table(records: Sequence[Mapping[str, Any]], columns: Iterable[str] | None = None) -> str:
    """Return the first records as a table, without the columns that are blank in all of them."""
    shown = records[:MOST_ROWS]
    names = columns or dict.fromkeys(name for record in shown for name in record)
    names = [name for name in names if any(_text(record.get(name)) for record in shown)]
    rows = [_row("th", names), *(_row("td", map(record.get, names)) for record in shown)]
    more = len(records) - len(shown)
    note = f"<p>and {more:,} more</p>" if more else "" if records else "<p>Nothing found</p>"
    return _BLOCK.format(f"<table>{''.join(rows)}</table>" * bool(names) + note)


def facts(record: Mapping[str, Any]) -> str:
    """Return one record with a row for each value."""
    rows = (
        f"<tr>{_cell('th', name)}{_cell('td', value)}</tr>"
        for name, value in record.items()
        if _text(value)
    )
    return _BLOCK.format(f"<table>{''.join(rows)}</table>")


def marked(text: str, mentions: Iterable[tuple[int, int, str | None]]) -> str:
    """Return a text's start with each (start, end, label) marked. Overlaps are left to a table."""
    pieces, done = [], 0
    for start, end, label in sorted(mentions, key=lambda mention: mention[:2]):
        if done <= start < end <= MOST_CHARACTERS:
            tag = f" <small><b><bdi>{escape(label)}</bdi></b></small>" if label else ""
            words = f"<bdi>{escape(text[start:end])}</bdi>{tag}"
            style = _LINKED if label else _UNLINKED
            pieces += [escape(text[done:start]), f'<bdi style="{style}">{words}</bdi>']
            done = end
    pieces += [escape(text[done:MOST_CHARACTERS]), "…" * (len(text) > MOST_CHARACTERS)]
    return _BLOCK.format(f'<p dir="auto" style="white-space:pre-wrap">{"".join(pieces)}</p>')


def _row(tag: str, values: Iterable[object]) -> str:
    return f"<tr>{''.join(_cell(tag, value) for value in values)}</tr>"


def _cell(tag: str, value: object) -> str:
    text = escape(printable(_text(value), _CELL_CHARACTERS))
    return f'<{tag} style="text-align:left"><bdi>{text}</bdi></{tag}>'


def _text(value: object) -> str:
    if isinstance(value, Mapping):
        if "label" in value and "score" in value:  # a runner-up
            return f"{value['label']} ({value['score']:.2f})"
        return "; ".join(f"{name}: {_text(own)}" for name, own in value.items())
    if isinstance(value, list | tuple):
        return ", ".join(map(_text, value))
    if isinstance(value, bool):
        return "yes" * value
    return f"{value:.3f}" if isinstance(value, float) else "" if value is None else str(value)
