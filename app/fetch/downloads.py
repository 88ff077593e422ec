"""Downloading large files: resumed, retried, and given their name only when whole."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

import httpx
from filelock import FileLock, Timeout
from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

from pivotlink.textio.certificates import accept_own_authority
from pivotlink.textio.errors import PivotlinkError
from pivotlink.textio.progress import log, progress
from pivotlink.textio.retries import Passing, retried

RETRY_WAITS = (1.0, 2.0, 5.0, 15.0, 30.0)  # seconds; counted anew once a try gets further

_TIMEOUT_SECONDS = 60
_LONGEST_WAIT = 3600
_ASK_FOR_CONTACT = "Wikimedia asks who downloads, so set PIVOTLINK_CONTACT to your email or URL"
_PASSING_STATUSES = {408, 425, 429, 500, 502, 503, 504}
_CONTENT_RANGE = re.compile(r"bytes (\d+)-\d+/(\d+)")


class NotFoundError(PivotlinkError):
    """The server has no such file."""


def download(urls: Sequence[str], target: Path) -> None:
    """Fetch the first of `urls` that exists into `target`, unless that is already there."""
    if target.is_file():
        log.info("%s is already there", target)
        return
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with _PartFile(target) as part, _client() as client:
            for url in urls:
                if _fetch_with_retries(client, url, part):
                    part.finish()
                    return
    except Timeout:
        raise PivotlinkError(f"{target} is being downloaded by another process") from None
    except OSError as error:
        raise PivotlinkError(f"cannot write {target}: {error.strerror or error}") from None
    raise NotFoundError(f"the server has no {_shown(urls[0])}")


class _PartFile:
    """The bytes so far, and the server's validator for the version that they come from."""

    def __init__(self, target: Path) -> None:
        self.target = target
        self.path = Path(f"{target}.part")
        self._validator = Path(f"{target}.part.validator")
        self._lock = FileLock(f"{target}.part.lock", blocking=False)

    def __enter__(self) -> "_PartFile":
        self._lock.acquire()
        return self

    def __exit__(self, *_: object) -> None:
        self._lock.release()
        if not self.path.exists():
            Path(self._lock.lock_file).unlink(missing_ok=True)

    @property
    def size(self) -> int:
        return self.path.stat().st_size if self.path.exists() else 0

    @property
    def validator(self) -> str:
        return self._validator.read_text("ascii", "ignore") if self._validator.exists() else ""

    def restart(self, validator: str = "") -> None:
        self.path.write_bytes(b"")  # first, so that old bytes never sit under a new validator
        self._validator.write_text(validator, "ascii", "ignore")

    def finish(self) -> None:
        self.path.replace(self.target)
        self._validator.unlink()


def _client() -> httpx.Client:
    agent = f"pivotlink/{version('pivotlink')} ({_contact() or 'dumps for entity linking'})"
    # Ranges and sizes count the bytes of the file itself, so it must not be encoded in transit.
    headers = {"User-Agent": agent, "Accept-Encoding": "identity"}
    trust = httpx.create_ssl_context()
    if os.environ.get("SSL_CERT_FILE") or os.environ.get("SSL_CERT_DIR"):
        accept_own_authority(trust)
    return httpx.Client(
        headers=headers, verify=trust, follow_redirects=True, timeout=_TIMEOUT_SECONDS
    )


def _contact() -> str:
    contact = os.environ.get("PIVOTLINK_CONTACT", "").strip()
    if not (contact.isascii() and contact.isprintable()):
        raise PivotlinkError("PIVOTLINK_CONTACT must be an email address or a URL, in ASCII")
    return contact


def _fetch_with_retries(client: httpx.Client, url: str, part: _PartFile) -> bool:
    """Complete the part file; return False if the server has no such file."""
    furthest = part.size

    def attempt() -> bool | None:
        try:
            return _fetch(client, url, part)
        except (Passing, httpx.TransportError) as error:
            if part.size > furthest:
                return None
            raise (
                error if isinstance(error, Passing) else Passing(str(error) or "no answer")
            ) from None

    def announce(cause: Passing, pause: float) -> None:
        log.warning("%s: %s; trying again in %g s", part.target.name, cause, pause)

    try:
        while (exists := retried(attempt, RETRY_WAITS, announce)) is None:
            furthest = part.size
    except Passing as cause:
        raise PivotlinkError(
            f"cannot download {_shown(url)}: {cause}. Check the connection or try --mirror; "
            "the same command carries on from where this one stopped"
        ) from None
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise PivotlinkError(f"cannot download {_shown(url)}: {error}") from None
    return exists


def _fetch(client: httpx.Client, url: str, part: _PartFile) -> bool:
    # With no validator nothing shows that the remote file is unchanged, so it starts again.
    resuming = bool(part.size and part.validator)
    headers = {"Range": f"bytes={part.size}-", "If-Range": part.validator} if resuming else {}
    with client.stream("GET", url, headers=headers) as response:
        status = response.status_code
        if status in (404, 410):
            return False
        if resuming and status == 416:
            if response.headers.get("Content-Range") == f"bytes */{part.size}":
                return True
            part.restart()
            raise Passing("the remote file has changed")
        if resuming and status == 206:
            size: int | None = _size_when_continued(response, part)
        elif status == 200:
            size = _size_when_whole(response)
            part.restart(_validator(response))
        else:
            raise _refusal(response)
        _append(response, part, size)
    if size is not None and part.size != size:
        raise Passing(f"got {part.size:,} bytes of {size:,}")
    if not part.size:
        raise Passing("the server sent an empty file")
    return True


def _refusal(response: httpx.Response) -> Exception:
    answer = f"the server answered {response.status_code} {response.reason_phrase}"
    if response.status_code not in _PASSING_STATUSES:
        hint = f"; {_ASK_FOR_CONTACT}" if response.status_code == 403 and not _contact() else ""
        return httpx.HTTPError(answer + hint)
    busy = Passing(answer)
    with suppress(InvalidHeader):
        busy.least_pause = Retry().parse_retry_after(response.headers.get("Retry-After", "0"))
    if busy.least_pause > _LONGEST_WAIT:
        return httpx.HTTPError(f"{answer}; it asks for a pause of over an hour, so try again later")
    return busy


def _size_when_whole(response: httpx.Response) -> int | None:
    if response.headers.get("Content-Type", "").startswith("text/html"):
        raise httpx.HTTPError("the server sent a web page (a proxy's or a login page?), not data")
    length = response.headers.get("Content-Length")
    return int(length) if length and not _is_encoded(response) else None


def _size_when_continued(response: httpx.Response, part: _PartFile) -> int:
    """Return the whole size, having checked the range: not every server honours If-Range."""
    sent = _CONTENT_RANGE.fullmatch(response.headers.get("Content-Range", ""))
    if not sent or int(sent[1]) != part.size or _validator(response) not in ("", part.validator):
        part.restart()
        raise Passing("the server's answer does not continue the partial file")
    return int(sent[2])


def _append(response: httpx.Response, part: _PartFile, size: int | None) -> None:
    left = size - part.size if size else None
    with part.path.open("ab") as file, progress(part.target.name, left, "B") as bar:
        for chunk in response.iter_bytes():
            file.write(chunk)
            bar.update(len(chunk))


def _validator(response: httpx.Response) -> str:
    """Return what If-Range accepts: a strong entity tag, or else the date of the last change."""
    if _is_encoded(response):
        return ""
    tag = response.headers.get("ETag", "")
    return tag if tag.startswith('"') else response.headers.get("Last-Modified", "")


def _is_encoded(response: httpx.Response) -> bool:
    return response.headers.get("Content-Encoding", "identity") != "identity"


def _shown(url: str) -> str:
    """Return a URL without the user name and password that a mirror's may hold."""
    return re.sub(r"//[^/]*@", "//", url, count=1)
