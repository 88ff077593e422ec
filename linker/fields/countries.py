"""Countries, by any name or code in any language."""

import re
from collections import defaultdict
from collections.abc import Sequence

from pivotlink.linker.fields.cldr import Codes, countries_named, overlapping, subdivisions_named
from pivotlink.linker.fields.texts import Texts
from pivotlink.linker.fields.values import Verdicts, places


def countries_in(text: str) -> Codes:
    """Read one country, or several with commas or slashes between them."""
    if whole := countries_named(text):
        return whole
    parts = [countries_named(part) for part in re.split(r"[,/、，]", text) if part.strip()]
    return Codes().union(*parts) if all(parts) else Codes()


class Countries:
    kind = "countries"

    def __init__(self, terms: Sequence[str], as_text: Texts) -> None:
        self._as_text = as_text
        self._codes = list(map(countries_in, terms))
        self._terms_of: dict[str, list[int]] = defaultdict(list)
        for term, codes in enumerate(self._codes):
            for code in codes:
                self._terms_of[code].append(term)
        self._unread = [term for term, codes in enumerate(self._codes) if not codes]

    def compare(self, value: str) -> Verdicts | None:
        # An unlisted name, such as "England" or a misspelling, may agree but never contradicts.
        if codes := countries_in(value):
            return self.compare_codes(codes)
        found = self._terms({code[:2] for code in subdivisions_named(value)})
        if not found and (alike := self._as_text.compare(value)):
            found = alike.agreeing.tolist()
        return Verdicts(places(found), places([*range(len(self._codes))])) if found else None

    def compare_codes(self, codes: Codes) -> Verdicts:
        related = [other for code in codes for other in overlapping(code)]
        return Verdicts(places(self._terms(codes)), places(self._terms(related) + self._unread))

    def _terms(self, codes: Sequence[str] | set[str] | Codes) -> list[int]:
        return [term for code in codes for term in self._terms_of.get(code, ())]
