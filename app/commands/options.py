"""Options that several commands share."""

from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Any

import click

from pivotlink.linker.options import LinkOptions
from pivotlink.options import INDEX

if TYPE_CHECKING:
    from pivotlink.api import Linker

Command = Callable[..., Any]
OpenLinker = Callable[[], "Linker"]

_METHODS = ("default", "paper", "trans-match", "trans-search", "semsearch", "pbel")
_METHOD_PARAMETERS = {
    "paper": ("neighbours", "words", "pivots", "nms", "characters"),
    "pbel": ("pbel", "pivoting"),
}

encoding_option = click.option(
    "--encoding", help="Encoding of the text files, such as cp1252.  [default: UTF-8]"
)
threshold_option = click.option(
    "--threshold",
    type=click.FloatRange(0, 1),
    default=LinkOptions.threshold,
    help="Answer null when the best entity's chance is below this.",
)
index_option = click.option(
    "--index",
    metavar="WHERE",
    help="A folder or http(s)://host:port/name.  [default: the bundled sample]",
)
type_option = click.option(
    "--type", "types", multiple=True, help="Only entities of this type. May be repeated."
)
keep_partial_option = click.option(
    "--keep-partial", is_flag=True, help="Use a truncated Wikimedia dump as far as it goes."
)
own_index_option = click.option(
    "--index",
    "where",
    metavar="WHERE",
    default=INDEX,
    help="A folder or http(s)://host:port/name.",
)
sheet_option = click.option("--sheet", help="The sheet to read from a workbook.")


def format_option(*choices: str, default: str | None = "table") -> Callable[[Command], Command]:
    return click.option(
        "--format",
        "output_format",
        type=click.Choice(choices),
        default=default,
        help="Output format.",
    )


def moved_model_option(name: str) -> Callable[[Command], Command]:
    return click.option(name, help="Where the index's model is on this machine, if it has moved.")


def linker_options(command: Command) -> Command:
    """Add the options that open an index; the command gets `open_linker` and `encoding`."""

    @index_option
    @click.option(
        "--dictionary",
        "dictionaries",
        metavar="FILE",
        multiple=True,
        help="Word or title pairs: source, then English. May be repeated.",
    )
    @click.option("--space", metavar="DIR", help="A word space made by `pivotlink align`.")
    @click.option("--ranker", metavar="FILE", help="Weights made by `pivotlink train`.")
    @click.option(
        "--reranker", metavar="DIR", help="A classifier made by `pivotlink train-reranker`."
    )
    @moved_model_option("--model")
    @encoding_option
    @wraps(command)
    def with_linker(index: str | None, **rest: Any) -> Any:
        names = ("dictionaries", "space", "ranker", "reranker", "model")
        settings = {name: rest.pop(name) for name in names} | {"encoding": rest["encoding"]}

        def open_linker() -> "Linker":
            from pivotlink.api import Linker

            return Linker.open(index, **settings)

        return command(open_linker=open_linker, **rest)

    return with_linker


def record_option(command: Command) -> Command:
    """Add `--record`, below `linker_options`. The command finds `current_recorder` set."""

    @click.option(
        "--record", metavar="URL", help="Record the run for Kibana, in http(s)://host:port/name."
    )
    @wraps(command)
    def with_record(record: str | None, open_linker: OpenLinker, **rest: Any) -> Any:
        if record is None:
            return command(open_linker=open_linker, **rest)
        from pivotlink.runs.recorder import recording

        context = click.get_current_context()
        method, index = context.params["method"], context.params["index"] or "sample"
        about = {"command": str(context.command.name), "method": method, "index": index}
        with recording(record, about) as recorder:

            def open_recorded() -> "Linker":
                linker = open_linker()
                recorder.begin(lambda: linker.info["generation"])
                return linker

            return command(open_linker=open_recorded, **rest)

    return with_record


def method_options(command: Command) -> Command:
    """Add `--method` and the methods' parameters; the command gets `method`."""

    @click.option(
        "--method",
        type=click.Choice(_METHODS),
        default="default",
        help="Ours, that of Liu et al., or one of their baselines.",
    )
    @click.option("--neighbours", type=int, help="Paper: CSLS neighbours of a word.  [default: 40]")
    @click.option("--words", type=int, help="Paper: T_w, words kept by NMS.  [default: 10]")
    @click.option("--pivots", type=int, help="Paper: T_m, English mentions searched.  [default: 7]")
    @click.option("--nms/--no-nms", default=None, help="Paper: keep one word for each stem.")
    @click.option(
        "--characters/--no-characters",
        default=None,
        help="Paper: match words that --space lacks by their characters.",
    )
    @click.option(
        "--pbel",
        metavar="DIR",
        help="PBEL: an encoder made by `pivotlink train-pbel`.  [default: the shipped BiLSTM]",
    )
    @click.option(
        "--pivoting/--no-pivoting",
        default=None,
        help="PBEL: also compare with the titles that --pbel was trained on.",
    )
    @wraps(command)
    def with_method(method: str, **rest: Any) -> Any:
        given = {}
        for owner, names in _METHOD_PARAMETERS.items():
            for name in names:
                if (value := rest.pop(name)) is not None:
                    if owner != method:
                        raise click.UsageError(f"--{name} goes with --method {owner}")
                    given[name] = value
        if not given:
            return command(method=method, **rest)
        from pivotlink.retriever.baselines.pbel import PbelSettings
        from pivotlink.retriever.paper import PaperSettings

        if method == "pbel":
            return command(method=PbelSettings(given.pop("pbel", None), **given), **rest)
        return command(method=PaperSettings(**given), **rest)

    return with_method
