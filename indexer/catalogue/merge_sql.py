"""The queries that turn facts into entities and names, in the order in which they run.

A page is anything that has a name: an entity, a redirect or a disambiguation page. Every choice
between values ends in a comparison of the values, so the order of the facts never matters.
"""

from pivotlink.indexer.catalogue.wiki_sql import CHOOSE_ANCHORS
from pivotlink.indexer.sources.facts import ENGLISH_TAGS, Fact

MAX_ABSTRACT_CHARS = 500
# Such a field stands in for a missing popularity.
SIZE_FIELDS = ("population", "inhabitants", "employees", "followers", "citations", "views")
_A_COUNT = r"'\d{1,15}(\.0)?|\d{1,3}([,. ]\d{3}){1,4}'"
_GROUP_MARK = r"'[,. ](\d{3})'"

SET_UP = rf"""
CREATE TABLE facts (subject TEXT, kind UTINYINT, value TEXT, lang TEXT, number FLOAT);
CREATE TABLE spelled_out (id TEXT, name TEXT);
CREATE TABLE link_names (id TEXT, name TEXT);
CREATE TABLE spellings (id TEXT, iri TEXT);
CREATE TABLE descriptions (id TEXT, description TEXT);
CREATE TABLE typings (id TEXT, types TEXT[]);

CREATE MACRO foreignness(lang) AS
    CASE WHEN lang IS NULL OR lang IN {ENGLISH_TAGS} THEN 0
         WHEN lang LIKE 'en-%' THEN 1 ELSE 2 END;
CREATE MACRO is_dbpedia(id) AS
    regexp_matches(id, '^(db[ro]:|https?://([a-z-]+\.)?dbpedia\.org/(resource|ontology)/)');
CREATE MACRO shortened(text) AS
    CASE WHEN length(text) <= {MAX_ABSTRACT_CHARS} THEN text ELSE coalesce(
        nullif(regexp_extract(left(text, {MAX_ABSTRACT_CHARS}), '(?s)^(.{{100,}}[.!?])\s', 1), ''),
        regexp_replace(left(text, {MAX_ABSTRACT_CHARS} - 1), '\s+\S*$', '') || '…') END;
"""

CHOOSE_LABELS = f"""
-- Most subjects have one label, and need no sorting.
CREATE TABLE contested AS
    SELECT subject FROM facts WHERE kind = {Fact.LABEL} GROUP BY subject HAVING count(*) > 1;
CREATE TABLE chosen AS
    SELECT subject, value, lang FROM facts SEMI JOIN contested USING (subject)
    WHERE kind = {Fact.LABEL}
    QUALIFY row_number() OVER (
        PARTITION BY subject ORDER BY foreignness(lang), number, value, lang) = 1;
CREATE VIEW labels AS
    SELECT subject AS id, value AS label, lang FROM facts ANTI JOIN contested USING (subject)
    WHERE kind = {Fact.LABEL}
    UNION ALL FROM chosen;

CREATE TABLE unnamed AS
    SELECT DISTINCT subject AS id FROM facts
    ANTI JOIN (SELECT subject FROM facts WHERE kind = {Fact.LABEL}) USING (subject)
    WHERE kind BETWEEN {Fact.ALIAS} AND {Fact.CLASS}
       OR kind IN ({Fact.REDIRECTS_TO}, {Fact.DISAMBIGUATES});
"""

COUNT_GATHERED = f"""
SELECT count(*) FROM facts
WHERE kind IN ({Fact.DESCRIPTION}, {Fact.ABSTRACT}, {Fact.DETAIL}, {Fact.TYPE})
"""

GATHER = (
    f"""
    INSERT INTO descriptions
    WITH best AS (
        SELECT subject, kind, if(kind = {Fact.DETAIL}, number, 0) AS place,
            CASE kind WHEN {Fact.ABSTRACT} THEN shortened(value) ELSE value END AS text
        FROM facts
        WHERE kind IN ({Fact.DESCRIPTION}, {Fact.ABSTRACT}, {Fact.DETAIL})
          AND hash(subject) % $passes = $share
        QUALIFY rank() OVER (
            PARTITION BY subject, kind = {Fact.DETAIL}
            ORDER BY foreignness(lang), kind, CASE WHEN foreignness(lang) > 0 THEN lang END) = 1)
    SELECT subject, string_agg(text, '; ' ORDER BY kind, place, text)
    FROM (SELECT subject, kind, text, min(place) AS place FROM best GROUP BY ALL) GROUP BY subject
    """,
    f"""
    INSERT INTO typings
    SELECT subject, list_sort(list_distinct(list(value))) FROM facts
    WHERE kind = {Fact.TYPE} AND hash(subject) % $passes = $share GROUP BY subject
    """,
)

_NAME_PAGES = f"""
-- A DBpedia id is the page's title; any other id says less than an alias does.
CREATE TABLE stand_ins AS
    WITH first_aliases AS (
        SELECT subject AS id, value, lang FROM facts SEMI JOIN unnamed ON subject = unnamed.id
        WHERE kind = {Fact.ALIAS} AND NOT is_dbpedia(subject)
        QUALIFY row_number() OVER (
            PARTITION BY subject ORDER BY foreignness(lang), number, value, lang) = 1)
    SELECT id, coalesce(value, name) AS label, lang
    FROM spelled_out LEFT JOIN first_aliases USING (id);
CREATE VIEW pages AS FROM labels UNION ALL FROM stand_ins;
"""

_FOLLOW_REDIRECTS = f"""
CREATE TABLE redirects AS
    SELECT DISTINCT subject AS source, value AS target FROM facts WHERE kind = {Fact.REDIRECTS_TO};
-- Walking back from where chains end visits each redirect once and never enters a loop.
CREATE TABLE chains AS
    WITH RECURSIVE walk(source, target) AS (
        SELECT source, target FROM redirects AS last
        ANTI JOIN redirects AS next ON last.target = next.source
        UNION
        SELECT redirects.source, walk.target FROM walk
        JOIN redirects ON redirects.target = walk.source)
    FROM walk;
CREATE TABLE resolved AS FROM chains SEMI JOIN pages ON target = pages.id;

CREATE TABLE listings AS
    SELECT DISTINCT subject AS page, coalesce(target, value) AS id
    FROM facts LEFT JOIN resolved ON value = source WHERE kind = {Fact.DISAMBIGUATES};
CREATE TABLE hidden AS
    SELECT DISTINCT subject AS id FROM facts
    WHERE kind IN ({Fact.REDIRECTS_TO}, {Fact.DISAMBIGUATES}, {Fact.NOT_AN_ENTITY});
CREATE VIEW shown AS FROM pages ANTI JOIN hidden USING (id);
"""

# Unions are stored before they are grouped: DuckDB runs out of memory grouping a large one.
_COLLECT_ALIASES = rf"""
CREATE VIEW given AS
    SELECT subject AS id, value AS text, lang FROM facts WHERE kind = {Fact.ALIAS}
    UNION ALL
    SELECT subject, value, lang FROM facts SEMI JOIN contested USING (subject)
    WHERE kind = {Fact.LABEL};
CREATE TABLE of_hidden AS FROM (FROM given UNION ALL FROM pages) SEMI JOIN hidden USING (id);
CREATE TABLE redirected AS
    SELECT target AS id, text, lang FROM of_hidden JOIN resolved ON id = source;
CREATE TABLE lent AS
    SELECT listings.id, regexp_replace(text, '(?i)(.)[ _]\(disambiguation\)$', '\1') AS text, lang
    FROM (FROM of_hidden UNION ALL FROM redirected) AS named JOIN listings ON named.id = page;
CREATE TABLE offered AS
    SELECT *, 1::UTINYINT AS role FROM (FROM given UNION ALL FROM redirected UNION ALL FROM anchors)
    UNION ALL SELECT *, 2::UTINYINT FROM lent;
-- A spelling that several languages share belongs to none of them.
CREATE TABLE aliases AS
    SELECT id, text, min(role) AS role,
        CASE WHEN min(offered.lang) = max(offered.lang) THEN min(offered.lang) END AS lang
    FROM offered JOIN shown USING (id) WHERE text <> label GROUP BY id, text;
DROP TABLE of_hidden;
DROP TABLE redirected;
DROP TABLE offered;
"""

_SUM_UP = f"""
CREATE TABLE tallies AS
    SELECT subject AS id, kind, number::DOUBLE AS number FROM facts
    WHERE kind IN ({Fact.POPULARITY}, {Fact.CLASS});
INSERT INTO tallies
    SELECT coalesce(target, subject) AS id, {Fact.INCOMING_LINKS}, sum(number)
    FROM facts LEFT JOIN resolved ON subject = source
    WHERE kind IN ({Fact.INCOMING_LINKS}, {Fact.ANCHOR}) GROUP BY id;
INSERT INTO tallies
    SELECT subject, {Fact.FIELD}, regexp_replace(value, {_GROUP_MARK}, '\\1', 'g')::DOUBLE
    FROM facts WHERE kind = {Fact.FIELD} AND regexp_full_match(value, {_A_COUNT})
        AND lower(lang) IN {SIZE_FIELDS};
INSERT INTO tallies SELECT id, {Fact.ALIAS}, NULL FROM aliases WHERE role = 1;
CREATE TABLE traits AS
    SELECT id,
        coalesce(nullif(max(number) FILTER (kind = {Fact.POPULARITY}), 0),
                 sum(number) FILTER (kind = {Fact.INCOMING_LINKS}),
                 max(number) FILTER (kind = {Fact.FIELD}))::FLOAT AS popularity,
        count(*) FILTER (kind = {Fact.ALIAS}) AS alias_count,
        bool_or(kind = {Fact.CLASS}) AS is_class
    FROM tallies GROUP BY id;
DROP TABLE tallies;
-- Of two Wikidata items for one thing, the older has the lower number and is the one kept.
CREATE TABLE qids AS
    SELECT subject AS id, 'Q' || min(try_cast(value[2:] AS UBIGINT)) AS qid
    FROM facts WHERE kind = {Fact.QID} GROUP BY subject;
"""

# `catalogue.standing` follows the first three keys.
ENTITY_ORDER = "kind <> 1, popularity DESC, alias_count DESC, length(label)::INTEGER, id"

_NUMBER_ENTITIES = f"""
-- The table keeps the order in which it is filled, so `rowid` is the entity's number.
CREATE TABLE entities AS
    SELECT id, label, lang,
        coalesce(popularity, 0) AS popularity,
        coalesce(alias_count, 0)::UINTEGER AS alias_count,
        CASE WHEN is_class OR id ^@ 'dbo:' OR id ^@ 'http://dbpedia.org/ontology/' THEN 1
             WHEN id ^@ 'dbr:Category:' OR id ^@ 'http://dbpedia.org/resource/Category:' THEN 2
             ELSE 0 END::UTINYINT AS kind
    FROM shown LEFT JOIN traits USING (id)
    ORDER BY {ENTITY_ORDER};
CREATE TABLE names AS
    SELECT rowid::UINTEGER AS entity, label AS text, 0::UTINYINT AS role, lang FROM entities;
INSERT INTO names
    SELECT entities.rowid, text, role, aliases.lang FROM aliases JOIN entities USING (id);
DROP TABLE aliases;
"""

STEPS = (
    _NAME_PAGES,
    _FOLLOW_REDIRECTS,
    CHOOSE_ANCHORS,
    _COLLECT_ALIASES,
    _SUM_UP,
    _NUMBER_ENTITIES,
)

_MOVED = "SELECT DISTINCT source FROM redirects ANTI JOIN translations USING (source)"
_TRANSLATED = "SELECT DISTINCT source FROM translations"

# What each figure of the report counts. As one query they would all need memory at once.
COUNTED = {
    "entities": "entities",
    "names": "names",
    "entities_without_label": "unnamed ANTI JOIN hidden USING (id)",
    "redirects_resolved": f"({_MOVED} SEMI JOIN resolved USING (source))",
    "redirect_loops": f"({_MOVED} ANTI JOIN chains USING (source))",
    "redirect_dead_ends": (
        f"({_MOVED} SEMI JOIN chains USING (source) ANTI JOIN resolved USING (source))"
    ),
    "foreign_pages_matched": f"({_TRANSLATED} SEMI JOIN resolved USING (source))",
    "foreign_pages_unmatched": f"({_TRANSLATED} ANTI JOIN resolved USING (source))",
    "disambiguation_pages": "(SELECT DISTINCT page FROM listings)",
}

FIRST_WITHOUT_LABEL = "SELECT min(id) FROM unnamed ANTI JOIN hidden USING (id)"

COUNT_NAMED_BY_PLAIN_ID = "SELECT count(*) FROM stand_ins WHERE label = id"

ENTITY_ROWS = """
SELECT id, label, description, coalesce(types, []) AS types, qid, popularity, kind, alias_count
FROM entities
LEFT JOIN descriptions USING (id) LEFT JOIN typings USING (id) LEFT JOIN qids USING (id)
ORDER BY entities.rowid
"""

NAME_ROWS = "FROM names ORDER BY entity, role, text"

FIELD_LINKS = f"SELECT DISTINCT value AS id FROM facts WHERE kind = {Fact.FIELD_LINK}"

# A Wikidata item that has an English page is listed under that page's IRI.
LABEL_FIELD_LINKS = """
CREATE TABLE link_labels AS
    WITH known AS (
        SELECT id AS iri, label FROM entities SEMI JOIN link_names USING (id)
        UNION ALL
        SELECT link_names.id, label FROM link_names
        JOIN qids ON link_names.id = 'http://www.wikidata.org/entity/' || qid
        JOIN entities ON entities.id = qids.id)
    SELECT iri, min(label) AS label FROM known GROUP BY iri
"""

DETAIL_ROWS = f"""
FROM facts WHERE kind = {Fact.DETAIL}
UNION FROM facts SEMI JOIN entities ON subject = id WHERE facts.kind = {Fact.FIELD}
UNION SELECT subject, {Fact.FIELD}, coalesce(link_labels.label, name), facts.lang, number
    FROM facts SEMI JOIN entities ON subject = entities.id
    JOIN link_names ON value = link_names.id LEFT JOIN link_labels ON value = iri
    WHERE facts.kind = {Fact.FIELD_LINK}
UNION FROM facts SEMI JOIN stand_ins ON subject = id AND value = label WHERE kind = {Fact.ALIAS}
"""
