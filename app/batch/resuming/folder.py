"""The folder beside an output file that holds its draft and the answers found so far."""

import os
import shutil
import sqlite3
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from pivotlink.textio.errors import PivotlinkError
from pivotlink.textio.progress import log

VERSION = 1
SUFFIX = ".unfinished"

_ANSWERS = "pivotlink-answers.sqlite"
_DRAFT = "pivotlink-draft"


class Unfinished:
    """Answers are kept by their question, so no edit of the input can misplace one."""

    def __init__(self, folder: Path, draft: Path, database: sqlite3.Connection) -> None:
        self.folder, self.draft, self._database = folder, draft, database

    def count(self) -> int:
        return self._database.execute("SELECT max(rowid) FROM answers").fetchone()[0] or 0

    def begin(self, conditions: Mapping[str, str]) -> None:
        """Refuse to go on unless all else that an answer depends on is as it was."""
        if count := self.count():
            before = dict(self._database.execute("SELECT name, value FROM conditions"))
            if changed := {name for name, _ in before.items() ^ conditions.items()}:
                raise PivotlinkError(
                    f"{self.folder} holds an interrupted run that differs in "
                    f"{', '.join(sorted(changed))}; repeat that run as it was, or delete the "
                    "folder to start again"
                )
            log.info(f"Resuming: {count:,} answer(s) are kept for the input that is unchanged")
            return
        with self._database:
            self._database.execute("DELETE FROM conditions")
            self._database.executemany("INSERT INTO conditions VALUES (?, ?)", conditions.items())

    def find(self, question: bytes) -> bytes | None:
        query = "SELECT answer FROM answers WHERE question = ?"
        row = self._database.execute(query, [question]).fetchone()
        if not row:
            return None
        # zlib's checksum covers both, so that damage cannot hand out another question's answer.
        if not (both := zlib.decompress(row[0])).startswith(question):
            raise sqlite3.DatabaseError("an answer is out of place")
        return both.removeprefix(question)

    def keep(self, answers: Iterable[tuple[bytes, bytes]]) -> None:
        rows = ((question, zlib.compress(question + answer, 1)) for question, answer in answers)
        with self._database:
            self._database.executemany("INSERT INTO answers VALUES (?, ?)", rows)


@contextmanager
def unfinished(output: Path) -> Iterator[Unfinished]:
    """Yield the work towards `output`. Its draft takes that file's place once it is complete."""
    if output.exists() and not (output.is_file() and os.access(output, os.W_OK)):
        raise PivotlinkError(f"--output {output} is not a file that may be written")
    target = output.resolve()
    folder = _claim(target.with_name(target.name + SUFFIX), output)
    draft, is_spent = folder / f"{_DRAFT}{output.suffix}", False
    try:
        with closing(sqlite3.connect(folder / _ANSWERS, timeout=0)) as database:
            _prepare(database, folder)
            work = Unfinished(folder, draft, database)
            try:
                draft.unlink(missing_ok=True)
                draft.touch()
                yield work
            except BaseException:
                draft.unlink(missing_ok=True)
                is_spent = not work.count()
                raise
            _publish(draft, target, output)
            is_spent = True
    except (sqlite3.Error, zlib.error) as error:
        raise _explained(error, folder, output) from None
    finally:
        if is_spent:
            (folder / _ANSWERS).unlink()
            with suppress(OSError):  # a file manager may have left something in it
                folder.rmdir()


def _claim(folder: Path, output: Path) -> Path:
    try:
        folder.mkdir(mode=0o700, exist_ok=True)
        is_ours = (folder / _ANSWERS).exists() or not any(folder.iterdir())
    except FileExistsError:
        is_ours = False
    except OSError as error:
        raise PivotlinkError(f"--output {output} cannot be written: {error.strerror}") from None
    if not is_ours:
        raise PivotlinkError(f"{folder} is in the way; move it, or choose another --output")
    return folder


def _prepare(database: sqlite3.Connection, folder: Path) -> None:
    # The lock lasts until the process ends, however it ends.
    database.execute("PRAGMA locking_mode = EXCLUSIVE")
    if database.execute("PRAGMA user_version").fetchone()[0] > VERSION:
        raise PivotlinkError(f"{folder} is from a later pivotlink; upgrade, or delete the folder")
    database.executescript(
        f"""
        PRAGMA journal_mode = WAL;
        PRAGMA synchronous = NORMAL;
        BEGIN EXCLUSIVE;
        PRAGMA user_version = {VERSION};
        CREATE TABLE IF NOT EXISTS conditions (name TEXT, value TEXT);
        CREATE TABLE IF NOT EXISTS answers (question BLOB UNIQUE, answer BLOB);
        COMMIT;
        """
    )


def _publish(draft: Path, target: Path, output: Path) -> None:
    with draft.open("rb+") as written:
        os.fsync(written.fileno())
    try:
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:  # as when Excel has it open
        cause = f"{output} cannot be replaced ({error.strerror}); the result is in {draft}"
        raise PivotlinkError(cause) from None


def _explained(error: Exception, folder: Path, output: Path) -> PivotlinkError:
    if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY:
        return PivotlinkError(f"another pivotlink is writing {output}")
    if isinstance(error, sqlite3.OperationalError):
        return PivotlinkError(f"cannot write in {folder} ({error}); once that is cured, run again")
    return PivotlinkError(f"{folder} is damaged ({error}); delete it to start again")
