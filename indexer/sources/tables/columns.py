"""Which of a user's columns plays which role."""

import re
from collections.abc import Sequence

from pivotlink.indexer.sources.options import ROLES, SourceOptions
from pivotlink.textio.errors import InputError
from pivotlink.textio.files import FilePath
from pivotlink.textio.tables.headers import column_key

# As `column_key` spells them, the most telling first.
SYNONYMS = {
    "id": "id entityid identifier uri iri @id conceptid concepturi",
    "label": "label name preflabel preferredlabel preferredname canonicalname entityname "
    "fullname displayname title term entity labels names",
    "alias": "alias aliases synonym synonyms altlabel altlabels altname altnames aka alsoknownas "
    "alternatename alternatenames alternativename alternativenames alternativelabels othernames "
    "nickname nicknames abbreviation abbreviations acronym acronyms",
    "description": "description desc abstract summary definition comment",
    "type": "type types entitytype @type class category categories",
    "popularity": "popularity pageviews sitelinks",
    "qid": "qid wikidata wikidataid wikidataqid",
    "lang": "lang languagecode language",
}
SINGLE_ROLES = ("id", "label", "popularity", "qid", "lang")

HOW_TO_NAME = "say which column holds the names with --column THEIRS=label"

_ENDS_IN_ID = re.compile(r"(?!(?i:parent)).*([\W_](?i:id)|[a-z]I[dD])")  # customer_id, CustomerID
_HOLDING_NAMES = ("name", "company", "employer", "organisation", "organization", "person")

Roles = dict[str, list[int]]


def header_names(options: SourceOptions) -> list[str]:
    """Return the column names by which a catalogue's header is recognised."""
    return [*options.columns, *" ".join(SYNONYMS.values()).split()]


def assign_roles(path: FilePath, header: Sequence[str], options: SourceOptions) -> Roles:
    """Return the places of each role's columns. A column with no other role is a field."""
    keys = list(map(column_key, header))
    chosen = {column_key(name): role for name, role in options.columns.items()}
    roles: Roles = {role: [] for role in ROLES}
    for place, key in enumerate(keys):
        if key in chosen:
            roles[chosen[key]].append(place)
        elif place == 0 and key in ("", "unnamed:0"):  # row numbers, as pandas and R write them
            roles["ignore"].append(place)
    for role, synonyms in SYNONYMS.items():
        for synonym in synonyms.split():
            if not (role in SINGLE_ROLES and roles[role]):
                roles[role] += [
                    place
                    for place, key in enumerate(keys)
                    if key not in chosen
                    and synonym == (key if role in SINGLE_ROLES else key.rstrip("0123456789."))
                ]
    roles["alias"] += roles["label"][1:]
    del roles["label"][1:]
    taken = {place for places in roles.values() for place in places}
    further = [place for place in range(len(header)) if place not in taken]
    first_label = min(roles["label"], default=len(header))
    if not roles["id"]:  # further right, such a column more often refers to another table
        roles["id"] = [p for p in further if p < first_label and _ENDS_IN_ID.fullmatch(header[p])]
    roles["field"] = sorted({*roles["field"], *further} - {*roles["id"]})
    if roles["label"] and keys[first_label] == "title" and "title" not in chosen:
        # It may be a job's title, or Dr.
        for place in roles["field"]:
            if keys[place] and (place < first_label or keys[place].endswith(_HOLDING_NAMES)):
                cause = f"the names could be in {header[place]!r} or in {header[first_label]!r}"
                raise InputError(path, f"{cause}; {HOW_TO_NAME}")

    for role in SINGLE_ROLES:
        if len(roles[role]) > 1:
            names = " and ".join(repr(header[place]) for place in roles[role])
            cause = f"only one column can be the {role}, not both {names}"
            raise InputError(path, f"{cause}; choose with --column THEIRS={role}")
    if not roles["id"] and not roles["label"]:
        names = ", ".join(header)[:200]
        raise InputError(path, f"no column of ids or names among {names}; {HOW_TO_NAME}")
    return roles
