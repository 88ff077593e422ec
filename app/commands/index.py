"""`pivotlink index`: build an index from catalogue files."""

import shlex
from functools import wraps
from typing import TYPE_CHECKING, Any

import click

from pivotlink.commands.options import (
    Command,
    encoding_option,
    keep_partial_option,
    own_index_option,
    sheet_option,
)
from pivotlink.retriever.index.defaults import ALL, MODEL, NAME_VECTORS, WORD_VECTORS

if TYPE_CHECKING:
    from pivotlink.indexer.sources.options import SourceOptions


def source_options(command: Command) -> Command:
    """Add `--index` and the options for catalogue files; the command gets `where` and `options`."""

    @own_index_option
    @click.option(
        "--column",
        "columns",
        metavar="NAME=ROLE",
        multiple=True,
        help="Read your column as id, label, alias, description, type, popularity, qid, lang or "
        "field, or ignore it. May be repeated.",
    )
    @click.option(
        "--field",
        "fields",
        metavar="PROPERTY=NAME",
        multiple=True,
        help="Keep an RDF predicate or a Wikidata property as a field. May be repeated.",
    )
    @click.option(
        "--alias-separator", metavar="TEXT", help="What stands between aliases in a cell."
    )
    @sheet_option
    @encoding_option
    @keep_partial_option
    @click.option(
        "--wikipedia-only",
        is_flag=True,
        help="Leave out the Wikidata items that have no English Wikipedia page.",
    )
    @wraps(command)
    def with_options(columns: tuple[str, ...], fields: tuple[str, ...], **rest: Any) -> Any:
        from pivotlink.indexer.sources.options import SourceOptions

        if any("=" not in column for column in columns):
            raise click.UsageError(
                "--column takes NAME=ROLE, such as --column 'Product name=label'"
            )
        names = ("encoding", "alias_separator", "sheet", "keep_partial", "wikipedia_only")
        roles = dict(column.rsplit("=", 1) for column in columns)
        named = {source: name for source, _, name in (one.partition("=") for one in fields)}
        options = SourceOptions(
            columns=roles, fields=named, **{name: rest.pop(name) for name in names}
        )
        return command(options=options, **rest)

    return with_options


@click.command()
@click.argument("sources", nargs=-1, required=True)
@source_options
@click.option("--model", default=MODEL, help="The encoder: a hub name or a folder.")
@click.option(
    "--word-vectors",
    type=click.IntRange(1),
    default=WORD_VECTORS,
    help="How many of the most useful words to encode.",
)
@click.option(
    "--name-vectors",
    metavar="N|all",
    type=lambda text: ALL if text == "all" else click.IntRange(0)(text),
    help=f"How many names to encode whole.  [default: {NAME_VECTORS}; all with a GPU]",
)
def index(
    sources: tuple[str, ...],
    where: str,
    options: "SourceOptions",
    model: str,
    word_vectors: int,
    name_vectors: int | None,
) -> None:
    """Index catalogue files: tables, lists, or dumps of DBpedia, Wikipedia and Wikidata.

    The old index answers until the new one is whole. If a build is interrupted, run it again:
    what was encoded is kept.
    """

    from pivotlink.decisions.keeping import listed_decisions
    from pivotlink.indexer.engines import open_store
    from pivotlink.retriever.index.building import build_index
    from pivotlink.textio.progress import log

    built = build_index(sources, where, options, model, word_vectors, name_vectors)
    log.info(f"Indexed {built['entities']:,} entities with {built['names']:,} names.")
    if kept := listed_decisions(open_store(where)):
        log.info(f"Kept {len(kept):,} decision(s).")
    log.info("Next: pivotlink retrieve MENTION --index %s", shlex.quote(where))
