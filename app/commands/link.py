"""`pivotlink link`: link documents, or a column of a table."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from pivotlink.commands.options import (
    OpenLinker,
    format_option,
    linker_options,
    match_share_option,
    method_options,
    record_option,
    row_options,
    sheet_option,
    threshold_option,
    type_option,
)
from pivotlink.textio.errors import require_extra
from pivotlink.textio.printing import print_json_line, print_table, printable

if TYPE_CHECKING:
    from pivotlink.results import Mention

_FOR_TABLES = ["column", "context_columns", "lang_column", "sheet"]
_FOR_TABLES += ["match", "no_match", "no_infer", "add", "explain"]
_COLUMNS = {"id": str, "start": int, "end": int, "mention": str, "entity": str, "label": str}
_COLUMNS |= {"score": float, "type": str, "runners_up": str, "decided": str}


@click.command()
@click.argument("text", required=False)
@click.option(
    "--input",
    "input_file",
    metavar="FILE",
    help="A text file, JSON Lines of documents, or with --column a table; - for stdin.",
)
@click.option("--lines", is_flag=True, help="Each line of the text file is a document.")
@click.option("--lang", metavar="L", help="The text's language: a hint, never required.")
@threshold_option
@click.option(
    "--runners-up", type=click.IntRange(0, 20), help="How many to show.  [default: 0; tables: 2]"
)
@type_option
@click.option("--classes", is_flag=True, help="Link to ontology classes and categories too.")
@format_option("table", "jsonl", "csv", default=None)
@click.option(
    "--column", metavar="NAME", help="Tables: link each cell of this column as one mention."
)
@row_options
@click.option(
    "--add", metavar="FIELD", multiple=True, help="Tables: copy in this field. May be repeated."
)
@click.option("--explain", is_flag=True, help="Tables: say how each field agrees.")
@match_share_option
@click.option(
    "--output",
    metavar="FILE",
    help="The .jsonl, .csv or .parquet to write, or for tables .csv, .tsv, .parquet, .xlsx "
    "or .xlsm; "
    "an interrupted run resumes.  [default: stdout]",
)
@click.option(
    "--scheduler",
    metavar="ADDRESS",
    help="Tables: link on this Dask cluster. --input may then be a folder or a pattern, and "
    "--output is a folder.",
)
@click.option(
    "--partition-rows",
    type=click.IntRange(1),
    metavar="N",
    default=10_000,
    help="With --scheduler: how many rows make one task and one output file.",
)
@sheet_option
@linker_options
@record_option
@method_options("default", "wikime")
def link(
    text: str | None,
    input_file: str | None,
    lines: bool,
    lang: str | None,
    output_format: str | None,
    output: str | None,
    encoding: str | None,
    scheduler: str | None,
    partition_rows: int,
    open_linker: OpenLinker,
    **settings: Any,
) -> None:
    """Find the mentions in a text and link each to its entity, or to null."""
    if text == "-" and not input_file:
        text, input_file = None, "-"
    if (text is None) == (input_file is None):
        raise click.UsageError("give either a text or --input FILE")
    table = {name: settings.pop(name) for name in _FOR_TABLES}
    if table["column"] and input_file:
        if settings["runners_up"] is None:
            del settings["runners_up"]
        asked = {"lang": lang, "encoding": encoding, "output": output, **table, **settings}
        if scheduler is None:
            from pivotlink.batch.tables.linking import link_table

            link_table(open_linker, input_file, output_format=output_format, **asked)
            return
        _check_for_cluster(click.get_current_context().params)
        from pivotlink.batch.partitions.job import link_on_cluster

        del asked["sheet"]
        link_on_cluster(open_linker, input_file, scheduler, partition_rows, **asked)
        return
    if any(table.values()) or scheduler is not None:
        raise click.UsageError("the options for tables need --input FILE and --column NAME")
    settings["runners_up"] = settings["runners_up"] or 0

    from pivotlink.batch.lines import AnsweredLines, Line, read_items
    from pivotlink.batch.resuming.answers import LINKS, Answers
    from pivotlink.batch.resuming.output import chosen_format, printing_rows, printing_to
    from pivotlink.linker.documents import Document
    from pivotlink.linker.records import read_document
    from pivotlink.runs.outcome import Task, as_shown, for_the_record, link_outcome
    from pivotlink.runs.recorder import current_recorder

    output_format = chosen_format(output, output_format)
    documents: Iterable[Line[Document]] = (
        read_items(
            input_file,
            "text",
            lambda record: read_document(record, lang),
            encoding,
            whole=not lines,
        )
        if input_file
        else [Line(1, read_document({"text": text}, lang))]
    )
    recorder = current_recorder.get()
    options = for_the_record(settings) if recorder else settings

    def ask(batch: list[Document]) -> "list[list[Mention]]":
        texts, langs, spans, *_ = zip(*batch, strict=True)
        return linker.link_batch(texts, langs, spans=spans, **options)

    with printing_to(output, input_file) as work, printing_rows(output_format, _COLUMNS) as write:
        linker = open_linker()
        answered = AnsweredLines(documents, Document(""), Answers(linker, ask, LINKS, work))
        show = partial(_print_rows, write) if write else _PRINTERS[output_format]
        for head, document, links in answered:
            shown = [as_shown(link, settings["runners_up"]) for link in links]
            show(head | {"text": document.text}, shown)
            if recorder:
                task: Task = "end-to-end" if document.spans is None else "linking"
                for link in links:
                    recorder.add(link_outcome(task, head["id"], document.lang, document.text, link))
    answered.check()


def _check_for_cluster(given: dict[str, Any]) -> None:
    if not given["scheduler"].strip():  # Dask would start a cluster of its own
        raise click.UsageError("--scheduler takes an address, such as tcp://127.0.0.1:8786")
    if given["output"] in (None, "", "-"):
        raise click.UsageError("--scheduler needs --output FOLDER")
    if given["output_format"] or given["sheet"] or given["record"]:
        raise click.UsageError("--scheduler goes with none of --format, --sheet and --record")
    require_extra("dask", "distributed", "--scheduler")


def _print_jsonl(head: dict[str, Any], mentions: "list[Mention]") -> None:
    print_json_line(head | {"mentions": [mention.to_dict() for mention in mentions]})


def _print_rows(
    write: Callable[..., object], head: dict[str, Any], mentions: "list[Mention]"
) -> None:
    for m in mentions:
        answer = [m.entity, m.label, m.score, m.type, _runners_up(m) or None]
        write([head["id"], m.start, m.end, m.text, *answer, "yes" if m.decided else None])


def _print_table(head: dict[str, Any], mentions: "list[Mention]") -> None:
    print(printable(head["text"].strip(), 100))
    rows = []
    for m in mentions:
        score = "decided" if m.decided else f"{m.score:.2f}"
        answer = [m.entity or "null", m.label or "", score, m.type or ""]
        rows.append([f"{m.start}-{m.end}", m.text, *answer, _runners_up(m)])
    print_table(rows or [["no mentions"]], indent="  ")
    print()


def _runners_up(mention: "Mention") -> str:
    return " | ".join(f"{candidate.id} ({candidate.score:.2f})" for candidate in mention.runners_up)


_PRINTERS = {"jsonl": _print_jsonl, "table": _print_table}
