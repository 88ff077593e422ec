"""`pivotlink info`: describe an index."""

import json

import click

from pivotlink.commands.options import format_option, own_index_option
from pivotlink.textio.printing import print_table


@click.command()
@own_index_option
@format_option("table", "json")
@click.option("--verify", is_flag=True, help="Read the whole index, and fail if it is damaged.")
def info(where: str, output_format: str, verify: bool) -> None:
    """Describe an index: its sources, size, model and build times."""
    from pivotlink.indexer.engines import open_store

    store = open_store(where)
    if verify:
        store.verify()
    manifest = store.manifest()
    if count := len(store.decisions.read()):
        manifest["decisions"] = count
    if output_format == "json":
        click.echo(json.dumps(manifest, ensure_ascii=False, indent=2))
        return
    print_table(
        [[key.replace("_", " "), _shown(value)] for key, value in manifest.items() if value]
    )


def _shown(value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key} {item}" for key, item in value.items())
    if isinstance(value, list):
        return ", ".join(map(str, value))
    return f"{value:,}" if isinstance(value, int) else str(value)
