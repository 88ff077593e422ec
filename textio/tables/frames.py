"""Data frames of pandas, Polars and Arrow. They are told by name, so as to import none."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

import pyarrow as pa
import pyarrow.parquet as pq

from pivotlink.textio import arguments
from pivotlink.textio.errors import PARQUET, PivotlinkError
from pivotlink.textio.files import FilePath
from pivotlink.textio.pipes import NamedCopy
from pivotlink.textio.tables.typed import cell_text, cells_text, column_text

Frame = TypeVar("Frame")

_KINDS = {"pandas.DataFrame", "polars.DataFrame", "polars.LazyFrame", "pyarrow.Table"}


def kind_of(value: object) -> str | None:
    """Return which kind of frame this is, if any. A GeoDataFrame is pandas', for one."""
    names = (f"{cls.__module__.partition('.')[0]}.{cls.__name__}" for cls in type(value).__mro__)
    return next((name for name in names if name in _KINDS), None)


def is_dask_frame(value: object) -> bool:
    return type(value).__module__.startswith("dask") and hasattr(value, "columns")


@contextmanager
def as_files(sources: object) -> Iterator[list[FilePath]]:
    """Yield the paths of one or more files or frames, so that one reader serves both."""
    listed: list[Any] = [sources] if kind_of(sources) else arguments.listed(sources)
    with ExitStack() as stack:
        for place, source in enumerate(listed):
            if kind_of(source):
                name = "the frame" if len(listed) == 1 else f"frame {place + 1}"
                listed[place] = stack.enter_context(as_file(name, *_texts(source)))
            elif not isinstance(source, str) and not hasattr(source, "__fspath__"):
                raise PivotlinkError(f"expected a path or a frame, not {type(source).__name__}")
        yield listed


@contextmanager
def as_file(name: str, header: Sequence[str], columns: Sequence[pa.Array]) -> Iterator[FilePath]:
    """Yield a private Parquet file that goes by `name` in messages."""
    with TemporaryDirectory(prefix="pivotlink-") as folder:
        path = Path(folder, f"frame{PARQUET}")
        # Stored in full, no frame looks like a file that unpacks without end.
        pq.write_table(pa.table(columns, header), path, compression="none", use_dictionary=False)
        yield NamedCopy(name, path)


def _texts(frame: Any) -> tuple[list[str], list[pa.Array]]:
    kind = kind_of(frame)
    if kind == "polars.LazyFrame":
        raise PivotlinkError("expected a DataFrame; call collect() on a LazyFrame first")
    if kind == "pandas.DataFrame":
        # An index with a name is a column that was set aside, as ids often are.
        index = frame.index
        levels = [n for n, name in enumerate(index.names) if name and name not in frame.columns]
        named = [(index.names[n], index.get_level_values(n)) for n in levels] + [*frame.items()]
    elif kind == "polars.DataFrame":
        named = [
            (column.name, column.to_list() if column.dtype.is_object() else column.to_arrow())
            for column in frame
        ]
    else:
        named = list(zip(frame.column_names, frame.columns, strict=True))
    if not named:
        raise PivotlinkError("the frame has no columns")
    return [heading_of(name) for name, _ in named], [_column_text(cells) for _, cells in named]


def heading_of(name: object) -> str:
    """pandas lets a column go by a number, or by a tuple of headings."""
    return " ".join(map(cell_text, name if isinstance(name, tuple) else [name])).strip()


def _column_text(cells: Any) -> pa.Array:
    if not isinstance(cells, pa.Array | pa.ChunkedArray):
        # Arrow would refuse mixed objects, and take periods and intervals apart.
        if isinstance(cells, list) or cells.dtype.kind == "O":
            return cells_text(cells if isinstance(cells, list) else cells.tolist())
        try:
            cells = pa.array(cells, from_pandas=True)
        except (pa.ArrowException, TypeError):
            return cells_text(cells.tolist())
    chunks = cells.chunks if isinstance(cells, pa.ChunkedArray) else [cells]
    return pa.chunked_array(map(column_text, chunks), pa.string())


def with_columns(frame: Frame, added: pa.Table) -> Frame:
    """Return a new frame of the same kind, with the same rows and index and more columns."""
    own: Any = frame
    kind = kind_of(frame)
    if kind == "pandas.DataFrame":
        return own.assign(**added.to_pandas().set_axis(own.index))
    if kind == "polars.DataFrame":
        return own.hstack(type(own)(added))
    for name, column in zip(added.column_names, added.columns, strict=True):
        own = own.append_column(name, column)
    return own
