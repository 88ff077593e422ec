"""Which of a table's first rows is its header."""

from statistics import median_low


def filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def header_place(rows: list[list[str]], matches: list[int] | None) -> int | None:
    """Find the first row with an expected heading, unless it is a note above a fuller header.

    `matches` counts each row's expected headings. Where none are expected, the header is the
    first row that is as full as most.
    """
    if matches is None:
        # pandas and R leave the heading of their row numbers blank.
        sizes = {place: filled(row[1:]) + 1 for place, row in enumerate(rows) if filled(row)}
        usual = max(median_low(sizes.values()), min(2, max(sizes.values()))) if sizes else 0
        return next((place for place, size in sizes.items() if size >= usual), None)
    best, best_matches, best_filled = None, 0, 0
    for place, cells in enumerate(rows):
        if matches[place] > best_matches and filled(cells) > best_filled:
            best, best_matches, best_filled = place, matches[place], filled(cells)
    return best
