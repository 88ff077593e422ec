"""Options that several commands share."""

import logging
import shlex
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

_NUMBER, _FOLDER = {"type": int}, {"metavar": "DIR"}
METHODS = ("default", "paper", "trans-match", "trans-search", "semsearch", "pbel", "wikime")
# Each method's options, with their help and the kind of their value.
_METHOD_OPTIONS: dict[str, dict[str, tuple[str, dict[str, Any]]]] = {
    "paper": {
        "--neighbours": ("CSLS neighbours of a word.  [default: 40]", _NUMBER),
        "--words": ("T_w, words kept by NMS.  [default: 10]", _NUMBER),
        "--pivots": ("T_m, English mentions searched.  [default: 7]", _NUMBER),
        "--nms/--no-nms": ("keep one word for each stem.", {}),
        "--characters/--no-characters": ("match words that --space lacks by their characters.", {}),
    },
    "pbel": {
        "--pbel": ("made by `pivotlink train-pbel`.  [default: the shipped BiLSTM]", _FOLDER),
        "--pivoting/--no-pivoting": ("also compare with the titles that it was trained on.", {}),
    },
    "wikime": {"--wikime": ("a model made by `pivotlink train-wikime`.", _FOLDER)},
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


match_share_option = click.option(
    "--match-share",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    metavar="SHARE",
    help="When screening: the share of names that you expect the catalogue to have, such as 0.01.",
)


def row_options(command: Command) -> Command:
    """Add the options that say what a table's row has besides its name."""

    def pairs(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
        if any("=" not in pair for pair in values):
            raise click.UsageError("--match takes THEIRS=FIELD, such as --match Land=country")
        return dict(pair.rsplit("=", 1) for pair in values)

    options = [
        click.option(
            "--context-column",
            "context_columns",
            metavar="NAME",
            multiple=True,
            help="Tables: a column of context. May be repeated.",
        ),
        click.option(
            "--lang-column", metavar="NAME", help="Tables: the column with each row's language."
        ),
        click.option(
            "--match",
            metavar="THEIRS=FIELD",
            multiple=True,
            callback=pairs,
            help="Tables: compare your column with a field of another name. May be repeated.",
        ),
        click.option(
            "--no-match",
            is_flag=True,
            help="Tables: do not compare the columns that have a field's name.",
        ),
        click.option(
            "--no-infer",
            is_flag=True,
            help="Tables: with a large catalogue, use neither the column's kind nor other cells.",
        ),
    ]
    for option in reversed(options):
        command = option(command)
    return command


def labelled_table_options(command: Command) -> Command:
    """Add the options that say how a table with the right ids is read."""
    column = click.option(
        "--column", metavar="NAME", help="Tables: the column of names.  [default: mention]"
    )
    about = "Tables: the column of right ids.  [default: gold or pivotlink_id]"
    id_column = click.option("--id-column", metavar="NAME", help=about)
    return column(id_column(row_options(sheet_option(command))))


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


def method_options(*methods: str) -> Callable[[Command], Command]:
    """Add `--method` and the options of these methods; the command gets `method`."""
    owners = {flag: method for method in methods for flag in _METHOD_OPTIONS.get(method, ())}

    def add(command: Command) -> Command:
        @wraps(command)
        def with_method(method: str, **rest: Any) -> Any:
            given = {}
            for flag, owner in owners.items():
                if (value := rest.pop(name := flag.split("/")[0][2:])) is not None:
                    if owner != method:
                        raise click.UsageError(f"--{name} goes with --method {owner}")
                    given[name] = value
            return command(method=_method(method, given), **rest)

        for flag, owner in reversed(owners.items()):
            about, kind = _METHOD_OPTIONS[owner][flag]
            click.option(flag, default=None, help=f"For {owner}: {about}", **kind)(with_method)
        about = "Ours, that of a paper, or one of its baselines."
        choice = click.option("--method", type=click.Choice(methods), default="default", help=about)
        return choice(with_method)

    return add


def _method(name: str, given: dict[str, Any]) -> Any:
    if name == "wikime" and not given:
        raise click.UsageError("--method wikime and --wikime DIR go together")
    if not given:
        return name
    from pivotlink.linker.wikime.model import WikiME
    from pivotlink.retriever.baselines.pbel import PbelSettings
    from pivotlink.retriever.paper import PaperSettings

    if name == "wikime":
        return WikiME(given["wikime"])
    if name == "pbel":
        return PbelSettings(given.pop("pbel", None), **given)
    return PaperSettings(**given)


def plan_option(plan: Any, flag: str, about: str, bounds: click.ParamType | None = None) -> Any:
    """An option whose default is the field of the same name in `plan`."""
    default = getattr(plan, flag.split("/")[0][2:].replace("-", "_"))
    return click.option(flag, type=bounds, default=default, help=about)


def say_how_to_use(done: str, options: str, output: str) -> None:
    logging.getLogger("pivotlink").info(f"{done}. Use it with {options} {shlex.quote(output)}")
