"""The options of linking, for Python, the command line and the service alike."""

from dataclasses import dataclass, field

from pivotlink.textio.errors import PivotlinkError

CANDIDATES = 24


@dataclass(frozen=True)
class LinkOptions:
    """An entity whose chance is below `threshold` gives None, and only entities with one of `types`
    are considered. Ontology classes and categories are linked only with `classes`. `explain` fills
    each mention's `pivots` and its runners-up's `reasons`.
    """

    # The service makes its request schema from these fields and their metadata.
    threshold: float = field(default=0.25, metadata={"ge": 0, "le": 1})
    runners_up: int = field(default=0, metadata={"ge": 0, "lt": CANDIDATES})
    types: tuple[str, ...] = ()
    classes: bool = field(default=False, metadata={"description": "Link classes and categories"})
    explain: bool = False

    def __post_init__(self) -> None:
        if not (0 <= self.threshold <= 1 and 0 <= self.runners_up < CANDIDATES):
            raise PivotlinkError(
                f"threshold goes from 0 to 1, and runners_up from 0 to {CANDIDATES - 1}"
            )
