"""Yes and no, as people, spreadsheets and databases write them."""

from collections.abc import Sequence

from pivotlink.linker.fields.values import Verdicts, key_of, places
from pivotlink.textio.tokens import fold

# Babel leaves out CLDR's words for these. After the plain words come the spreadsheets' own.
_YES = """1 y t j yes ja oui sí sim tak ano áno da igen kyllä jah taip evet ya có да так ναι כן نعم
بله हाँ हां ใช่ 是 はい 예 네 ✓ ✔ ☑ ✅ true wahr vrai verdadero verdadeiro vero waar sant
sand sann tosi prawda pravda igaz doğru истина 真"""
_NO = """0 n f no nein non não nee nej nei nie ne nu nem ei hayır tidak không нет ні не όχι לא لا نه
خیر नहीं ไม่ ไม่ใช่ 否 不是 いいえ 아니요 아니오 ✗ ✘ ☐ ❌ false falsch faux falso onwaar
falskt falsk usann epätosi fałsz nepravda hamis yanlış ложь 假 偽"""
_TRUTHS = {fold(word): words is _YES for words in (_YES, _NO) for word in words.split()}


def truth_of(text: str) -> bool | None:
    return _TRUTHS.get(fold(text).removesuffix(".0").rstrip(".\ufe0f"))


def are_truths(terms: Sequence[str]) -> bool:
    """A "maybe" may stand beside words. Digits and letters must be a pair: F may be a sex."""
    read = [term for term in terms if truth_of(term) is not None]
    has_both = len(set(map(truth_of, read))) == 2
    if len(read) == len(terms):
        return has_both or any(fold(term) not in ("0", "1", "f", "t", "j", "n") for term in read)
    has_word = any(len(term) > 2 and term.isalpha() for term in read)
    return has_both and has_word and 2 * len(read) >= len(terms)


class Truths:
    kind = "yes or no"

    def __init__(self, terms: Sequence[str]) -> None:
        self._truths, self._keys = list(map(truth_of, terms)), list(map(key_of, terms))

    def compare(self, value: str) -> Verdicts | None:
        if (truth := truth_of(value)) is not None:
            return Verdicts(places(self._terms(truth)), places(self._terms(None)))
        same = [term for term in self._terms(None) if self._keys[term] == key_of(value)]
        return Verdicts(places(same), places([*range(len(self._keys))])) if same else None

    def _terms(self, truth: bool | None) -> list[int]:
        return [term for term, own in enumerate(self._truths) if own is truth]
