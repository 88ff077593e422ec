"""Reading a Wikipedia dump: speed against gensim's WikiCorpus, and memory at ten times the size.

Both dumps repeat the pages of a real English sample under new titles. Each reader runs in a
process of its own, with as many workers as the other.
"""

import bz2
import os
import re
import subprocess
import sys
import time
from pathlib import Path

import click
from report import data_argument, print_header, print_row

from pivotlink.indexer.wikipedia.workers import worker_count
from pivotlink.textio.files import cache_folder

SAMPLE = "formats/mediawiki/enwiki-latest-pages-articles1.xml-p000000010p000030302-shortened.bz2"

READERS = {
    "gensim WikiCorpus: words": """
from gensim.corpora import WikiCorpus
corpus = WikiCorpus(dump, processes=workers, dictionary={})
for words in corpus.get_texts(): pass
""",
    "read_pages: prose and links": """
from pivotlink.indexer.wikipedia.pages import read_pages
for page in read_pages(dump): pass
""",
    "The indexer's reader: titles, leads, anchor counts": """
from pivotlink.indexer.sources.facts import Reading
from pivotlink.indexer.sources.options import SourceOptions
from pivotlink.indexer.sources.wikimedia.wikipedia import read_articles
for facts in read_articles(dump, Reading(SourceOptions())): pass
""",
}


def repeated_dump(sample: Path, copies: int) -> tuple[Path, int]:
    """Return a dump of the sample's pages `copies` times over, and about its unpacked size."""
    xml = bz2.decompress(sample.read_bytes())
    start, end = xml.index(b"<page>"), xml.rindex(b"</mediawiki>")
    dump = cache_folder("benchmarks") / f"enwiki-{copies}-copies.xml.bz2"
    if not dump.exists():
        unfinished = dump.with_suffix(".part")
        with bz2.open(unfinished, "wb") as file:
            file.write(xml[:start])
            for copy in range(copies):
                file.write(re.sub(b"</title>", b" %d</title>" % copy, xml[start:end]))
            file.write(xml[end:])
        unfinished.replace(dump)
    return dump, copies * (end - start)


def measure(script: str, dump: Path) -> tuple[float, float, int]:
    """Return seconds, CPU seconds of all processes, and the peak megabytes of the largest."""
    started = time.monotonic()
    settings = f"dump, workers = {str(dump)!r}, {worker_count()}"
    process = subprocess.Popen([sys.executable, "-c", settings + script])
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise click.ClickException("a reader failed")
    return time.monotonic() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss // 1024


@click.command(help=__doc__)
@data_argument
@click.option("--copies", default=3, show_default=True, help="Of the sample, in the smaller dump.")
def main(data: Path, copies: int) -> None:
    print_header(["Reader", "XML, MB", "Seconds", "CPU seconds", "Largest process, MB"])
    for count in (copies, 10 * copies):
        dump, size = repeated_dump(data / SAMPLE, count)
        for name, script in READERS.items():
            seconds, cpu, memory = measure(script, dump)
            print_row([name, size // 1_000_000, f"{seconds:.1f}", f"{cpu:.1f}", memory])


if __name__ == "__main__":
    main()
