"""`pivotlink update`: add, change and remove an index's entities."""

from typing import TYPE_CHECKING

import click

from pivotlink.commands.index import source_options

if TYPE_CHECKING:
    from pivotlink.indexer.sources.options import SourceOptions


@click.command()
@click.argument("sources", nargs=-1)
@source_options
@click.option(
    "--remove",
    "removals",
    metavar="FILE",
    multiple=True,
    help="Ids to remove: one a line, or a table or JSON Lines with an `id` field; - for stdin.",
)
@click.option(
    "--replace", is_flag=True, help="Keep nothing of what the index holds on the sources' entities."
)
@click.option("--model", help="Where the index's model is on this machine, if it has moved.")
def update(
    sources: tuple[str, ...],
    where: str,
    options: "SourceOptions",
    removals: tuple[str, ...],
    replace: bool,
    model: str | None,
) -> None:
    """Add, change and remove entities, without building the index again.

    SOURCES are catalogue files, as for `index`. For an id that the index has, aliases are added,
    and any other field that is given takes the place of the old one.
    """
    if not sources and not removals:
        raise click.UsageError("give catalogue files, or --remove FILE")

    from pivotlink.indexer.engines import open_store
    from pivotlink.textio.progress import log
    from pivotlink.updating import update_index

    ids = [id_ for path in removals for id_ in _read_ids(path, options.encoding)]
    outcome = update_index(open_store(where), sources, ids, options, replace, model)
    log.info("Added {:,} entities, changed {:,} and removed {:,}.".format(*outcome))


def _read_ids(path: str, encoding: str | None) -> list[str]:
    from pivotlink.batch_input import read_items
    from pivotlink.records import text_field
    from pivotlink.textio.errors import PivotlinkError

    lines = list(read_items(path, "id", lambda record: text_field(record, "id"), encoding))
    for line in lines:
        if line.error:
            raise PivotlinkError(line.error)
    return [line.item.strip() for line in lines if line.item and line.item.strip()]
