import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from pivotlink.indexer.catalogue.lookup import Keyed, Lookup, write_lookup
from pivotlink.textio.arrays import among

KEYS = st.lists(st.integers(0, 5), max_size=6)


def keyed(pairs):
    rows, keys = list(pairs), list(pairs.values())
    return Keyed(np.array(keys, np.uint64), np.array(rows, np.uint32))


@given(KEYS, st.lists(st.tuples(KEYS, st.sets(st.integers(0, 12))), max_size=3))
def test_an_amended_lookup_answers_as_a_dictionary_would(first, updates):
    held, count = dict(enumerate(first)), len(first)
    with TemporaryDirectory() as scratch:
        folder = Path(scratch, "0")
        folder.mkdir()
        write_lookup(folder, "it", *keyed(held))
        for step, (keys, gone) in enumerate(updates, 1):
            added = dict(enumerate(keys, count))
            dropped = {row: held.pop(row) for row in gone & held.keys()}
            following = shutil.copytree(folder, Path(scratch, str(step)))
            Lookup(folder, "it").amend(following, keyed(added), keyed(dropped))
            held, count, folder = held | added, count + len(keys), following
        lookup, asked = Lookup(folder, "it"), np.arange(7, dtype=np.uint64)
        expected = [[row for row, key in held.items() if key == wanted] for wanted in asked]
        assert [lookup.rows(key).tolist() for key in asked] == expected
        assert lookup.first_rows(asked).tolist() == [[*rows, -1][0] for rows in expected]


@given(KEYS, KEYS)
def test_among_is_membership(values, options):
    assert among(np.array(values), np.sort(options)).tolist() == [v in options for v in values]
