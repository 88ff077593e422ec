"""How the user wants catalogue files to be read."""

import re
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
    fields: Mapping[str, str] = field(default_factory=dict)  # a predicate or property -> a name

    def __post_init__(self) -> None:
        for name, role in self.columns.items():
            if role not in ROLES:
                raise PivotlinkError(
                    f"--column {name}={role}: the part after = must be one of {', '.join(ROLES)}"
                )
        for source, name in self.fields.items():
            if not (name.strip() and re.fullmatch(r"P\d+|\w+:\S+", source)):
                raise PivotlinkError(
                    f"--field {source}={name}: give a predicate's IRI or a Wikidata property, and "
                    "a name, such as P17=country"
                )
        if self.alias_separator == "":
            raise PivotlinkError("--alias-separator cannot be empty")
