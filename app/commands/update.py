"""`pivotlink update`: add, change and remove an index's entities."""

from typing import TYPE_CHECKING

import click

from pivotlink.commands.index import source_options
from pivotlink.commands.options import moved_model_option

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
    help="Ids to remove: one a line, or any catalogue file; - for stdin.",
)
@click.option(
    "--replace", is_flag=True, help="Keep nothing of what the index holds on the sources' entities."
)
@moved_model_option("--model")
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

    With no changes, it migrates an index that an earlier release put on a server.
    """
    from pivotlink.decisions.keeping import listed_decisions
    from pivotlink.indexer.engines import open_store
    from pivotlink.retriever.index.updating import ids_in, update_index
    from pivotlink.textio.progress import log

    store = open_store(where)
    if not sources and not removals and not store.is_outdated():
        raise click.UsageError("give catalogue files, or --remove FILE")
    ids = ids_in(removals, options) if removals else []
    outcome = update_index(store, sources, ids, options, replace, model)
    log.info("Added {:,} entities, changed {:,} and removed {:,}.".format(*outcome))
    listed_decisions(store)  # which warns of those whose entity is gone
