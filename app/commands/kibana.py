"""`pivotlink kibana`: install views of recorded runs and of a catalogue."""

import click


@click.command()
@click.argument("url", required=False)
@click.option("--record", metavar="URL", help="Where runs are recorded: http(s)://host:port/name.")
@click.option("--index", metavar="URL", help="A catalogue's index on the same server.")
@click.option("--print", "prints", is_flag=True, help="Print the objects, to import them yourself.")
def kibana(url: str | None, record: str | None, index: str | None, prints: bool) -> None:
    """Install data views, saved searches and a dashboard in the Kibana at URL."""
    if bool(url) == prints:
        raise click.UsageError(
            "give either Kibana's URL, such as http://localhost:5601, or --print"
        )
    if not (record or index):
        raise click.UsageError("give --record URL, --index URL or both")
    if index and "://" not in index:
        raise click.UsageError("Kibana cannot show the labels in a folder; leave out --index")

    from pivotlink.runs.kibana import Kibana
    from pivotlink.runs.saved_objects import as_ndjson, catalogue_objects, run_objects
    from pivotlink.textio.progress import log

    labels, runs = _index_name("--index", index), _index_name("--record", record)
    if labels == runs:
        raise click.UsageError("--record needs a name of its own, not that of --index")
    objects = (catalogue_objects(labels) if labels else []) + (run_objects(runs) if runs else [])
    if not url:
        click.echo(as_ndjson(objects), nl=False)
        return
    address = Kibana(url).install(objects)
    log.info(f"Installed {len(objects)} saved objects")
    click.echo(address)


def _index_name(option: str, url: str | None) -> str | None:
    from pivotlink.indexer.engines.elasticsearch.connection import Connection
    from pivotlink.runs.store import about_option

    with about_option(option):
        return Connection(url).name if url else None
