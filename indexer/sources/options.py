"""How the user wants catalogue files to be read."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from pivotlink.textio.errors import PivotlinkError

ROLES = (
    *("id", "label", "alias", "description", "type", "popularity", "qid", "lang"),
    *("field", "ignore"),
)


@dataclass(frozen=True)
class SourceOptions:
    """Options for tables, lists and Wikimedia's dumps. RDF needs none: it is always UTF-8."""

    encoding: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)  # the user's name -> one of ROLES
    alias_separator: str | None = None
    sheet: str | None = None
    keep_partial: bool = False  # use a truncated dump as far as it goes
    wikipedia_only: bool = False  # leave out the Wikidata items that have no English page

    def __post_init__(self) -> None:
        for name, role in self.columns.items():
            if role not in ROLES:
                raise PivotlinkError(
                    f"--column {name}={role}: the part after = must be one of {', '.join(ROLES)}"
                )
        if self.alias_separator == "":
            raise PivotlinkError("--alias-separator cannot be empty")
