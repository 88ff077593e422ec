"""A script that turns the workbook on its standard input into JSON lines, within limits.

calamine takes its process down when a sheet's grid does not fit, and damage can make it panic or
loop. So it has a process of its own, which imports nothing of ours and starts quickly.
"""

import io
import sys
from contextlib import suppress

import orjson
from python_calamine import CalamineWorkbook

CELLS_PER_LINE = 20_000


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


def serve(max_cells: int, max_text: int) -> None:
    """Say the sheets' names, and then for each place that is asked for, that sheet's rows."""
    size = int(sys.stdin.buffer.readline())
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(sys.stdin.buffer.read(size)))
    say({"names": workbook.sheet_names})
    for place in map(int, sys.stdin.buffer):
        grid = workbook.get_sheet_by_name(workbook.sheet_names[place], load_merged_cells=False)
        height, width = (last + 1 for last in grid.end or (0, 0))
        if (max_cells := max_cells - height * width) < 0:
            say({"corner": [height, width]})
            return
        rows, step = grid.to_python(skip_empty_area=False), CELLS_PER_LINE // width + 1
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
