"""`pivotlink retrieve`: candidates for mentions."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import TYPE_CHECKING, Any

import click

from pivotlink.commands.options import (
    METHODS,
    OpenLinker,
    format_option,
    linker_options,
    method_options,
    record_option,
    type_option,
)
from pivotlink.textio.printing import print_json_line, print_table, printable

if TYPE_CHECKING:
    from pivotlink.results import Retrieval

_COLUMNS = {"id": str, "mention": str, "rank": int, "entity": str, "label": str, "score": float}
_COLUMNS |= {"matched": str, "description": str, "decided": str}


@click.command()
@click.argument("mentions", nargs=-1)
@click.option(
    "--input",
    "input_file",
    metavar="FILE",
    help="Mentions, one a line, or JSON Lines or a table with a `mention` field; - for stdin.",
)
@click.option("--lang", metavar="L", help="The mentions' language: a hint, never required.")
@click.option("--context", metavar="TEXT", help="Text around the mentions, to choose by.")
@click.option(
    "--field",
    "fields",
    metavar="NAME=VALUE",
    multiple=True,
    help="A value to compare with the catalogue's field. May be repeated.",
)
@click.option("--top", type=int, default=10, help="How many candidates for each mention.")
@type_option
@format_option("table", "jsonl", "csv", default=None)
@click.option(
    "--output",
    metavar="FILE",
    help="The .jsonl, .csv or .parquet to write; an interrupted run resumes.  [default: stdout]",
)
@click.option("--explain", is_flag=True, help="Show the pivots and how each score arose.")
@linker_options
@record_option
@method_options(*METHODS)
def retrieve(
    mentions: tuple[str, ...],
    input_file: str | None,
    lang: str | None,
    context: str | None,
    fields: tuple[str, ...],
    top: int,
    output_format: str | None,
    output: str | None,
    explain: bool,
    encoding: str | None,
    open_linker: OpenLinker,
    **settings: Any,
) -> None:
    """Find the entities that each mention may mean."""
    if mentions == ("-",) and not input_file:
        mentions, input_file = (), "-"
    if bool(mentions) == bool(input_file):
        raise click.UsageError("give either mentions or --input FILE")
    if any("=" not in field for field in fields):
        raise click.UsageError("--field takes NAME=VALUE, such as --field country=Peru")
    if fields:
        settings["fields"] = dict(field.split("=", 1) for field in fields)

    from pivotlink.batch.lines import AnsweredLines, Line, read_items
    from pivotlink.batch.resuming.answers import RETRIEVALS, Answers
    from pivotlink.batch.resuming.output import chosen_format, printing_rows, printing_to
    from pivotlink.linker.documents import Name, check_name
    from pivotlink.linker.records import NameRecord
    from pivotlink.runs.outcome import Outcome
    from pivotlink.runs.recorder import current_recorder

    output_format = chosen_format(output, output_format)
    if explain and output_format not in _PRINTERS:
        raise click.UsageError("--explain needs --format table or jsonl")

    def parse(record: dict[str, Any]) -> Name:
        own = NameRecord.of(record)
        check_name(name := Name(own.mention, own.lang or lang, own.context or context))
        return name

    lines: Iterable[Line[Name]] = (
        read_items(input_file, "mention", parse, encoding)
        if input_file
        else [Line(number, parse({"mention": text})) for number, text in enumerate(mentions, 1)]
    )
    recorder = current_recorder.get()
    settings["explain"] = explain or recorder is not None

    def ask(asked: list[Name]) -> "list[Retrieval]":
        texts, langs, contexts, _ = zip(*asked, strict=True)
        return linker.retrieve_batch(texts, langs, top, context=contexts, **settings)

    with printing_to(output, input_file) as work, printing_rows(output_format, _COLUMNS) as write:
        linker = open_linker()
        answers = Answers(linker, ask, RETRIEVALS, work)
        answered = AnsweredLines(lines, Name(""), answers)
        show = partial(_print_rows, write) if write else _PRINTERS[output_format]
        for head, (mention, own_lang, own_context, _), result in answered:
            shown = _unexplained(result) if recorder and not explain else result
            show(head | {"mention": mention}, shown)
            if recorder and mention.strip():
                asked = Outcome("retrieval", head["id"], [mention], own_lang, own_context)
                recorder.add(asked._replace(pivots=result.pivots, candidates=[result]))
    answered.check()


def _unexplained(result: "Retrieval") -> "Retrieval":
    return type(result)((replace(one, reasons={}) for one in result), decided=result.decided)


def _print_jsonl(head: dict[str, Any], result: "Retrieval") -> None:
    print_json_line(head | result.to_dict())


def _print_rows(write: Callable[..., object], head: dict[str, Any], result: "Retrieval") -> None:
    rows = [
        [rank, found.id, found.label, found.score, found.matched, found.description]
        for rank, found in enumerate(result, 1)
    ]
    for row in rows or [[None] * 6]:
        mark = "yes" if result.decided and row[0] in (1, None) else None
        write([head["id"], head["mention"], *row, mark])


def _print_table(head: dict[str, Any], result: "Retrieval") -> None:
    from pivotlink.results import agreement_text

    print(printable(head["mention"]))
    for source, pivots in groupby(result.pivots, lambda pivot: pivot["source"]):
        options = (f"{p['english']} {p['weight']:.2f} ({p['origin']})" for p in pivots)
        print(printable(f"  {source} → {', '.join(options)}"))
    rows = []
    for rank, found in enumerate(result, 1):
        label = found.label + (f" ← {found.matched}" if found.matched != found.label else "")
        reasons = ", ".join(
            f"{name} {value:.2f}" if isinstance(value, float) else f"{name} “{value}”"
            for name, value in found.reasons.items()
        )
        about = "; ".join(filter(None, [found.description, *found.fields.values()]))
        said = filter(None, [agreement_text(found.agreement), reasons or printable(about, 60)])
        note = ", ".join(said)
        score = "decided" if found.decided else f"{found.score:.3f}"
        rows.append([f"{rank:2}", score, found.id, label, note])
    print_table(rows or [["decided: no entity" if result.decided else "no candidates"]], "  ")
    print()


_PRINTERS = {"jsonl": _print_jsonl, "table": _print_table}
