"""An evaluation's report, as a terminal and a notebook show it."""

from base64 import b64encode
from collections.abc import Iterator
from html import escape
from importlib.util import find_spec
from io import BytesIO
from typing import Any

from pivotlink import notebook
from pivotlink.evaluation.plot import draw

# Each table's keys for its languages and for all of them, and what that last row is called.
_TABLES = (
    ("languages", "mean", "mean"),
    ("linking", "linking_all", "all"),
    ("rows", "rows_all", "all"),
)


class Report(dict[str, Any]):
    def tables(self) -> Iterator[list[dict[str, Any]]]:
        for by_language, overall, name in _TABLES:
            if by_language in self:
                rows = self[by_language] | {name: self[overall]}
                yield [{"lang": lang} | row for lang, row in rows.items()]

    def advice(self) -> str:
        """Say which threshold gives the wanted precision, if rows were scored."""
        if "curve" not in self:
            return ""
        wanted = f"a precision of {100 * self['wanted_precision']:g}%"
        if (point := self["at_precision"]) is None:
            return f"No threshold gives {wanted} on these rows."
        return (
            f"For {wanted}, use --threshold {point['threshold']:g}. It links {point['links']:,} "
            f"rows ({point['coverage']:.0%}), of which {point['precision']:.1%} are right; "
            f"on other rows like them, expect at least {point['at least']:.0%}."
        )

    def _repr_html_(self) -> str:
        page = "".join(map(notebook.table, self.tables())) + f"<p>{escape(self.advice())}</p>"
        if "curve" in self and find_spec("matplotlib"):
            draw(self, image := BytesIO(), "png")
            source = f"data:image/png;base64,{b64encode(image.getvalue()).decode()}"
            page += f'<img alt="Precision against coverage" width="700" src="{source}"/>'
        return page
