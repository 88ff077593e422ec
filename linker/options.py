"""The options of linking, for Python, the command line and the service alike."""

from dataclasses import dataclass, field

from pivotlink.textio.errors import PivotlinkError

CANDIDATES = 24
MOST_TRAITS, TRAIT_CHARS = 50, 200

ColumnKind = tuple[tuple[str, float], ...]  # traits with their weights, most telling first


@dataclass(frozen=True)
class LinkOptions:
    """An entity whose chance is below `threshold` gives None, and only entities with one of `types`
    are considered. Ontology classes and categories are linked only with `classes`. `explain` fills
    each mention's `pivots` and its runners-up's `reasons`. `match_share` is the share of the
    names that are expected to have an entity, as when a list is screened. `column_kind` is
    what `Linker.column_kind` found out about the names' column.
    """

    # The service makes its request schema from these fields and their metadata.
    threshold: float = field(default=0.5, metadata={"ge": 0, "le": 1})
    runners_up: int = field(default=0, metadata={"ge": 0, "lt": CANDIDATES})
    types: tuple[str, ...] = ()
    classes: bool = field(default=False, metadata={"description": "Link classes and categories"})
    explain: bool = False
    match_share: float | None = field(default=None, metadata={"gt": 0, "lt": 1})
    column_kind: ColumnKind = field(default=(), metadata={"max_length": MOST_TRAITS})

    def __post_init__(self) -> None:
        if not (0 <= self.threshold <= 1 and 0 <= self.runners_up < CANDIDATES):
            raise PivotlinkError(
                f"threshold goes from 0 to 1, and runners_up from 0 to {CANDIDATES - 1}"
            )
        if not all(
            0 <= weight <= 100 and len(trait) <= TRAIT_CHARS for trait, weight in self.column_kind
        ):
            raise PivotlinkError(
                f"a column's traits have up to {TRAIT_CHARS} characters, and weights from 0 to 100"
            )
        if self.match_share is not None and not 0 < self.match_share < 1:
            raise PivotlinkError("match_share lies between 0 and 1, such as 0.01 for one in 100")
