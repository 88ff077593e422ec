"""Counts the links of the scratch database into the files that `Anchors` reads."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from pivotlink.indexer.catalogue.lookup import write_lookup
from pivotlink.linker.wikime.anchors import CANDIDATES, TITLES_FILE, Anchors
from pivotlink.linker.wikime.scratch import Scratch

_COUNTED = """
CREATE OR REPLACE TEMPORARY VIEW counted AS
SELECT mention, tokens, number FROM links LEFT JOIN titles USING (english)
WHERE page NOT IN (SELECT hash(title) FROM left_out)
"""
_BEST_TITLES = f"""
WITH keyed AS (SELECT {{}} AS key, number FROM counted),
counts AS (SELECT key, number, count(*) AS links FROM keyed GROUP BY ALL),
totals AS (SELECT *, sum(links) OVER (PARTITION BY key) AS total FROM counts)
SELECT key, number::UINTEGER AS number, links::UINTEGER AS links, total::UINTEGER AS total
FROM totals WHERE number IS NOT NULL
QUALIFY row_number() OVER (PARTITION BY key ORDER BY links DESC, number) <= {CANDIDATES}
ORDER BY key, links DESC, number
"""
_TITLE_LINKS = """
SELECT count(mention)::UINTEGER AS links FROM titles LEFT JOIN counted USING (number)
GROUP BY number ORDER BY number
"""


def count_anchors(scratch: Scratch, folder: Path, left_out: Sequence[str] = ()) -> Anchors:
    """Write the dictionaries, without the links on the pages whose titles are `left_out`."""
    db = scratch.db
    db.register("left_out", pa.table({"title": pa.array(left_out, pa.string())}))
    db.execute(_COUNTED)
    titles = db.sql("SELECT english FROM titles ORDER BY number").to_arrow_table()
    with pa.ipc.new_file(str(folder / TITLES_FILE), titles.schema) as writer:
        writer.write_table(titles)
    np.save(folder / "title-links.npy", db.sql(_TITLE_LINKS).fetchnumpy()["links"])
    for name, key in (("mention", "mention"), ("token", "unnest(tokens)")):
        keys, *counts = map(np.asarray, db.sql(_BEST_TITLES.format(key)).fetchnumpy().values())
        write_lookup(folder, name, keys, np.arange(len(keys)))
        np.save(folder / f"{name}-counts.npy", np.column_stack(counts))
    return Anchors(folder)
