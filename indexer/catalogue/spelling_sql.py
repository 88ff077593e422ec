"""The queries that make one entity of an IRI's spellings. One that a table has typed is kept."""

from pivotlink.indexer.sources.facts import Fact
from pivotlink.indexer.sources.iris import ONTOLOGY, RESOURCE

# The ids for which `canonical_id` may do more than expand a prefix.
UNUSUAL_IDS = r"""
SELECT DISTINCT subject AS id FROM facts
WHERE (subject ^@ 'http' OR subject ^@ 'db')
  AND (regexp_matches(subject, '[% "#<>?\[\\\]^`{|}\pM]|^https://[a-z.-]*dbpedia'))
"""

ANY_PREFIXED = "FROM facts WHERE subject ^@ 'dbr:' OR subject ^@ 'dbo:' LIMIT 1"

_IS_REFERENCE = f"kind IN ({Fact.REDIRECTS_TO}, {Fact.DISAMBIGUATES})"

ADD_PREFIXED = f"""
INSERT INTO spellings
    SELECT DISTINCT subject,
        if(subject ^@ 'dbr:', '{RESOURCE}', '{ONTOLOGY}') || subject[5:] AS full_iri
    FROM facts ANTI JOIN spellings ON subject = id
    WHERE (subject ^@ 'dbr:' OR subject ^@ 'dbo:') AND full_iri IN (
        SELECT subject FROM facts WHERE subject ^@ 'http://dbpedia.org/'
        UNION ALL SELECT value FROM facts WHERE {_IS_REFERENCE}
        UNION ALL SELECT iri FROM spellings)
"""

RESPELL = f"""
CREATE TABLE respelled AS
    WITH typed AS (SELECT *, min(id) OVER (PARTITION BY iri) AS kept FROM spellings WHERE id <> iri)
    SELECT id, kept FROM typed WHERE id <> kept UNION SELECT iri, kept FROM typed;
UPDATE facts SET subject = kept FROM respelled WHERE subject = id;
UPDATE facts SET value = kept FROM respelled WHERE value = id AND {_IS_REFERENCE};
DROP TABLE respelled;
DROP TABLE spellings;
"""
