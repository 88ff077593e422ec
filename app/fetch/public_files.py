"""Where the public dumps and word vectors are, as paths on their hosts."""

import re

from pivotlink.textio.errors import PivotlinkError

DBPEDIA_HOST = "https://downloads.dbpedia.org"
FASTTEXT_HOST = "https://dl.fbaipublicfiles.com"
WIKIMEDIA_HOST = "https://dumps.wikimedia.org"
PAPER_RELEASE = "2016-10"
LATEST = "latest"

# Each dataset's folder and file in the dated releases that followed the paper's.
_DATED_DATASETS = {
    "labels": ("generic/labels", "labels_lang=en"),
    "redirects": ("generic/redirects", "redirects_lang=en"),
    "disambiguations": ("generic/disambiguations", "disambiguations_lang=en"),
    "category_labels": ("generic/categories", "categories_lang=en_labels"),
    "instance_types": ("mappings/instance-types", "instance-types_lang=en_specific"),
    "short_abstracts": ("text/short-abstracts", "short-abstracts_lang=en"),
}
DBPEDIA_DATASETS = (*_DATED_DATASETS, "ontology")

WIKIPEDIA_DATASETS = {
    "articles": "pages-articles.xml.bz2",
    "langlinks": "langlinks.sql.gz",
    "page": "page.sql.gz",
    "redirect": "redirect.sql.gz",
}

# The paths on its host to try in turn. The first one names the file on disk.
PublicFile = tuple[str, ...]


def dbpedia_file(release: str, dataset: str) -> PublicFile:
    """Locate one of `DBPEDIA_DATASETS` in an English release."""
    dated = re.fullmatch(r"\d{4}\.\d\d\.\d\d", release, re.ASCII)
    if not dated and not re.fullmatch(r"\d{4}-\d\d", release, re.ASCII):
        raise PivotlinkError(f"--release {release} is not of the form 2016-10 or 2022.12.01")
    if dataset == "ontology":
        # Dated releases have no ontology of their own: it is versioned apart, by the second.
        version = PAPER_RELEASE if dated else release
        return (f"{version}/dbpedia_{version}.nt",)
    if not dated:
        return (f"{release}/core-i18n/en/{dataset}_en.ttl.bz2",)
    folder, stem = _DATED_DATASETS[dataset]
    path = f"repo/dbpedia/{folder}/{release}/{stem}.ttl"
    return f"{path}.bz2", f"{path}.bzip2"  # both are in use


def wikipedia_file(language: str, date: str, dataset: str) -> PublicFile:
    """Locate one of `WIKIPEDIA_DATASETS` in a dump of one language's Wikipedia."""
    if not re.fullmatch(r"[a-z]{2,3}([-_][a-z]+)*|simple", language):
        raise PivotlinkError(f"{language!r} is not a Wikipedia's code such as de or zh-yue")
    wiki = f"{language.replace('-', '_')}wiki"
    return (f"{wiki}/{date}/{wiki}-{_checked_date(date)}-{WIKIPEDIA_DATASETS[dataset]}",)


def wikidata_file(date: str) -> PublicFile:
    """Locate the JSON dump of all Wikidata, as gzip, which unpacks many times faster than bzip2."""
    stem = LATEST if _checked_date(date) == LATEST else f"{date}/wikidata-{date}"
    return (f"wikidatawiki/entities/{stem}-all.json.gz",)


def _checked_date(date: str) -> str:
    if date != LATEST and not re.fullmatch(r"\d{8}", date, re.ASCII):
        raise PivotlinkError(f"--date {date} is not {LATEST} or of the form 20260101")
    return date


def aligned_vectors_file(language: str) -> PublicFile:
    """Locate fastText's aligned Wikipedia vectors for a language."""
    if not re.fullmatch(r"[a-z]{2,3}", language):
        raise PivotlinkError(f"{language!r} is not a language code such as de or ru")
    return (f"fasttext/vectors-aligned/wiki.{language}.align.vec",)
