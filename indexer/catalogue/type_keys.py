"""Types as filters name them: `City`, `dbo:City` and the full IRI are one type, in any case."""

import pyarrow as pa
import pyarrow.compute as pc

_NAMESPACE = r"^(https?://\S*[/#]|(dbo|dbpedia|schema|wd):)"


def type_key(names: pa.Array) -> pa.Array:
    lowered = pc.utf8_lower(pc.utf8_trim_whitespace(names))
    return pc.utf8_slice_codeunits(pc.replace_substring_regex(lowered, _NAMESPACE, ""), 0, 200)


def type_keys(types: pa.ListArray) -> pa.ListArray:
    """Return the keys for each row of a column of type lists."""
    return pa.ListArray.from_arrays(types.offsets, type_key(types.values))


def keys_of_each(types: list[list[str]]) -> list[list[str]]:
    return type_keys(pa.array(types, pa.list_(pa.string()))).to_pylist()
