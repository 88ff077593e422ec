"""The queries that Wikipedia's dumps add to the merge."""

from pivotlink.indexer.sources.facts import Fact
from pivotlink.indexer.sources.iris import RESOURCE
from pivotlink.indexer.wikipedia.titles import DISAMBIGUATION_SUFFIX

# An anchor becomes an alias when enough pages use it for the entity, and enough of its uses mean
# that entity. One in small letters is mostly a piece of a sentence ("here"), so it must do more.
MIN_PAGES, MIN_SHARE = 2, 0.05
MIN_PAGES_LOWERCASE, MIN_SHARE_LOWERCASE = 5, 0.5
MAX_ANCHORS = 30  # for one entity in one language

JOIN_PAGE_NUMBERS = f"""
CREATE VIEW numbered AS
    SELECT DISTINCT numbers.value AS page, facts.kind, facts.value, facts.lang
    FROM facts JOIN facts AS numbers USING (subject)
    WHERE numbers.kind = {Fact.NUMBER_OF} AND facts.kind > {Fact.NUMBER_OF}
      AND facts.kind <= {Fact.NUMBER_ALIAS};
INSERT INTO facts
    SELECT page, if(kind = {Fact.NUMBER_ALIAS}, {Fact.ALIAS}, {Fact.REDIRECTS_TO}),
        value, lang, NULL
    FROM numbered WHERE kind <> {Fact.NUMBER_IN_ENGLISH};

CREATE TABLE translations AS
    SELECT page AS source, value AS target FROM numbered
    ANTI JOIN (SELECT subject FROM facts WHERE kind = {Fact.REDIRECTS_TO}) ON subject = page
    WHERE kind = {Fact.NUMBER_IN_ENGLISH};
"""

COUNT_TRANSLATIONS = "SELECT count(*) FROM translations"

# A foreign page lends its names and links as a redirect to the English page would.
FOLLOW_TRANSLATIONS = f"""
CREATE TABLE english_pages AS
    SELECT DISTINCT subject AS id FROM facts
    WHERE kind <= {Fact.CLASS} AND (subject ^@ '{RESOURCE}' OR subject ^@ 'dbr:');
-- With no English page in any source, the links themselves say which there are.
INSERT INTO facts
    SELECT DISTINCT target, {Fact.LABEL},
        replace(url_decode(target[{len(RESOURCE) + 1}:]), '_', ' ') AS title, 'en', 0
    FROM translations
    ANTI JOIN (SELECT subject FROM facts WHERE kind = {Fact.DISAMBIGUATES}) ON subject = source
    WHERE NOT EXISTS (FROM english_pages) AND NOT ends_with(title, '{DISAMBIGUATION_SUFFIX}');
INSERT INTO facts SELECT source, {Fact.REDIRECTS_TO}, target, NULL, NULL FROM translations;
DROP TABLE english_pages;
"""

CHOOSE_ANCHORS = rf"""
CREATE TABLE anchor_counts AS
    SELECT coalesce(target, subject) AS id, value AS text, lang, sum(number) AS pages
    FROM facts LEFT JOIN resolved ON subject = source
    WHERE kind = {Fact.ANCHOR} AND regexp_matches(value, '\pL') GROUP BY ALL;
CREATE TABLE anchors AS
    WITH uses AS (SELECT text, lang, sum(pages) AS total FROM anchor_counts GROUP BY ALL)
    SELECT id, text, counts.lang
    FROM anchor_counts AS counts JOIN uses USING (text, lang) JOIN shown USING (id)
    WHERE pages >= {MIN_PAGES} AND pages >= {MIN_SHARE} * total AND lower(text) <> lower(label)
      AND (text <> lower(text) OR text = upper(text)
           OR pages >= {MIN_PAGES_LOWERCASE} AND pages >= {MIN_SHARE_LOWERCASE} * total)
    QUALIFY row_number() OVER (
        PARTITION BY id, counts.lang ORDER BY pages DESC, text) <= {MAX_ANCHORS};
DROP TABLE anchor_counts;
"""
