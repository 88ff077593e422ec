"""The files that a model is made from, checked before hours are spent on them."""

from collections.abc import Sequence
from dataclasses import dataclass

from pivotlink.indexer.wikipedia.pages import dump_language
from pivotlink.indexer.wikipedia.tables import read_header
from pivotlink.textio.errors import InputError, PivotlinkError
from pivotlink.textio.files import FilePath, format_suffix


@dataclass(frozen=True)
class Sources:
    """XML dumps of two Wikipedias, each perhaps in parts, and what pairs their titles."""

    foreign: Sequence[FilePath]
    english: Sequence[FilePath] = ()
    langlinks: FilePath | None = None
    title_pairs: FilePath | None = None
    keep_partial: bool = False
    encoding: str | None = None

    @property
    def pairs_file(self) -> FilePath:
        file = self.langlinks or self.title_pairs
        if not file or (self.langlinks and self.title_pairs):
            raise PivotlinkError("give either --langlinks or --title-pairs")
        return file

    def checked_language(self) -> str | None:
        """Return the foreign Wikipedia's language, if every file is what it is given as."""
        if format_suffix(self.pairs_file) == ".sql" and self.title_pairs:
            raise InputError(self.title_pairs, "an SQL dump; give it as --langlinks")
        if not self.foreign:
            raise PivotlinkError("give a dump of the foreign Wikipedia")
        for dump in self.english:
            if (found := dump_language(dump)) not in ("en", "simple", None):
                raise InputError(dump, f"given as English, but it is of the {found} Wikipedia")
        languages = {dump: dump_language(dump) for dump in self.foreign}
        if self.langlinks:
            languages[self.langlinks] = read_header(self.langlinks).language
        language = next(filter(None, languages.values()), None)
        for file, found in languages.items():
            if found not in (language, None):
                cause = f"of the {found} Wikipedia, but the foreign dump is of the {language} one"
                raise InputError(file, cause)
        return language
