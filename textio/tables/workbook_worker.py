"""A script that turns the workbook on its standard input into JSON lines, within limits.

calamine takes its process down when a sheet's grid does not fit, and damage can make it panic or
loop. So it has a process of its own, which imports nothing of ours and starts quickly.
"""

import html
import io
import re
import sys
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from functools import cache

import orjson
from python_calamine import CalamineWorkbook

CELLS_PER_LINE = 20_000

# calamine gives no number formats, but one such as 000 or "P-"0000 is part of an id.
_FORMAT_PART = re.compile(r'(0)|\\(.)|"([^"]*)"|([- ])')
_PADDED_ODS_CELL = re.compile(
    rb'office:value-type="float" office:value="\d+"([^<>]*>\s*<text:p>[A-Za-z-]*0\d[\d -]*<)'
)


def limit(memory: int, seconds: int) -> None:
    if sys.platform != "win32":
        import resource

        limits = {resource.RLIMIT_AS: memory, resource.RLIMIT_CPU: seconds, resource.RLIMIT_CORE: 0}
        for kind, most in limits.items():
            with suppress(ValueError, OSError):  # a lower limit holds, or macOS refuses this one
                resource.setrlimit(kind, (most, resource.getrlimit(kind)[1]))


def say(value: object) -> int:
    options = orjson.OPT_PASSTHROUGH_DATETIME | orjson.OPT_APPEND_NEWLINE
    text = orjson.dumps(value, lambda time: str(time).removesuffix(" 00:00:00"), options)
    sys.stdout.buffer.write(text)
    sys.stdout.buffer.flush()
    return len(text)


@cache
def pads(code: str) -> bool:
    code = code.partition(";")[0]
    zeros = sum(bool(zero) for zero, *_ in _FORMAT_PART.findall(code))
    return zeros > 1 and not _FORMAT_PART.sub("", code)


def padded(number: int, code: str) -> str:
    parts = _FORMAT_PART.findall(code.partition(";")[0])
    places = sum(bool(zero) for zero, *_ in parts)
    digits = str(number).zfill(places)
    filling = iter([digits[: 1 - places], *digits[1 - places :]])
    return "".join(next(filling) if zero else "".join(literal) for zero, *literal in parts)


def number_formats(content: bytes, sheet: str) -> Iterator[tuple[int, int, str]]:
    """Yield the row, column and format of each number, if any format of the workbook pads."""
    if content.startswith(b"\xd0\xcf"):
        import xlrd

        old = xlrd.open_workbook(
            file_contents=content, formatting_info=True, on_demand=True, logfile=sys.stderr
        )
        codes = [old.format_map[style.format_key].format_str or "" for style in old.xf_list]
        if any(map(pads, codes)):
            for row, cells in enumerate(old.sheet_by_name(sheet).get_rows()):
                yield from ((row, n, codes[cell.xf_index]) for n, cell in enumerate(cells))
        return
    styles = part_of(content, "xl/styles.xml").decode(errors="replace")
    if any(pads(html.unescape(code)) for code in re.findall('formatCode="([^"]*)"', styles)):
        sys.modules["numpy"] = None  # type: ignore[assignment]  # it would reserve much memory
        import openpyxl

        grid = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)[sheet]
        grid.reset_dimensions()
        for cells in grid.iter_rows():
            numbers = (cell for cell in cells if isinstance(cell.value, int | float))
            yield from ((cell.row - 1, cell.column - 1, cell.number_format) for cell in numbers)


def part_of(content: bytes, name: str) -> bytes:
    with suppress(zipfile.BadZipFile, KeyError):
        return zipfile.ZipFile(io.BytesIO(content)).read(name)
    return b""


def with_padded_cells_as_text(content: bytes) -> io.BytesIO:
    """An .ods file holds each number as it is shown, too."""
    as_text = rb'office:value-type="string"\1'
    cells, count = _PADDED_ODS_CELL.subn(as_text, part_of(content, "content.xml"))
    if not count:
        return io.BytesIO(content)
    with zipfile.ZipFile(changed := io.BytesIO(), "w") as archive:
        for name in ("mimetype", "META-INF/manifest.xml"):
            archive.writestr(name, part_of(content, name))
        archive.writestr("content.xml", cells)
    changed.seek(0)
    return changed


def serve(max_cells: int, max_text: int) -> None:
    """Say the sheets' names, and then for each place that is asked for, that sheet's rows."""
    size = int(sys.stdin.buffer.readline())
    content = sys.stdin.buffer.read(size)
    workbook = CalamineWorkbook.from_filelike(with_padded_cells_as_text(content))
    say({"names": workbook.sheet_names})
    for place in map(int, sys.stdin.buffer):
        grid = workbook.get_sheet_by_name(workbook.sheet_names[place], load_merged_cells=False)
        height, width = (last + 1 for last in grid.end or (0, 0))
        if (max_cells := max_cells - height * width) < 0:
            say({"corner": [height, width]})
            return
        rows, step = grid.to_python(skip_empty_area=False), CELLS_PER_LINE // width + 1
        for row, column, code in number_formats(content, grid.name):
            value = rows[row][column] if row < len(rows) and column < width else None
            if isinstance(value, int | float) and value >= 0 and value % 1 == 0 and pads(code):
                rows[row][column] = padded(int(value), code)
        for start in range(0, len(rows), step):
            if (max_text := max_text - say(rows[start : start + step])) < 0:
                raise MemoryError
        say({})
        del grid, rows


if __name__ == "__main__":
    memory, seconds, cells, text = map(int, sys.argv[1:])
    limit(memory, seconds)
    try:
        serve(cells, text)
    except MemoryError:
        sys.exit(1)
    except BaseException as error:  # a panic is no Exception
        say({"damage": str(error)[:200]})
