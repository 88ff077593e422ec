"""`pivotlink serve`: the HTTP service."""

from typing import Any

import click

from pivotlink.commands.options import OpenLinker, linker_options
from pivotlink.service.settings import Settings


@click.command()
@linker_options
@click.option("--port", type=click.IntRange(0, 65535), default=8000, help="0 takes a free one.")
@click.option("--host", default=Settings.host, help="The address to listen on.")
@click.option(
    "--workers",
    type=click.IntRange(1, 256),
    metavar="N",
    default=Settings.workers,
    help="How many processes link. Each needs 1 to 2 GB; give at most one to each core.",
)
@click.option(
    "--token",
    envvar="PIVOTLINK_TOKEN",
    show_envvar=True,
    help="A secret that requests must carry. Other users can see a command line: prefer the "
    "variable.",
)
@click.option("--no-token", is_flag=True, help="Let anyone who can reach --host use the server.")
@click.option(
    "--allow-host",
    "allowed_hosts",
    metavar="NAME",
    multiple=True,
    help="A name that clients reach this server by. May be repeated.",
)
@click.option(
    "--allow-origin",
    "allowed_origins",
    metavar="URL",
    multiple=True,
    help="A site whose pages may use this server. May be repeated.",
)
@click.option(
    "--show-field",
    "shown_fields",
    metavar="FIELD",
    multiple=True,
    help="A field that clients may see and compare. May be repeated.  "
    "[default: all on this machine alone, otherwise none]",
)
@click.option(
    "--allow-decisions", is_flag=True, help="Let the server's users change the index's decisions."
)
@click.option(
    "--catalogues",
    metavar="DIR",
    help="Let the page build catalogues, and keep them here.  [default: allowed for this machine "
    "alone, in your data folder]",
)
@click.option("--no-catalogues", is_flag=True, help="Let the page build no catalogues.")
@click.option(
    "--iri-prefix",
    metavar="IRI",
    default=Settings.iri_prefix,
    help="Goes before a plain id where a protocol needs an IRI.",
)
@click.option(
    "--spotlight-offsets",
    type=click.Choice(["utf-16", "code-points"]),
    default=Settings.spotlight_offsets,
    help="What offsets count under /rest.",
)
def serve(open_linker: OpenLinker, encoding: str | None, port: int, **options: Any) -> None:
    """Serve a web page, a JSON API, and OpenRefine, Spotlight and NIF clients.

    Needs the extra named "serve".
    """
    settings = Settings(**options)
    from pivotlink.service.server import run

    run(open_linker, settings, port)
