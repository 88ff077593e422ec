"""What a server allows, and how much of it."""

import ipaddress
import re
from dataclasses import dataclass
from typing import Literal
from urllib.parse import urlsplit

from pyoxigraph import NamedNode

from pivotlink.textio.errors import PivotlinkError
from pivotlink.textio.files import FilePath

_MB = 1024 * 1024


@dataclass(frozen=True)
class Limits:
    """`/api/health` states these, and docs/serving.md says what each one counts."""

    body_bytes: int = 16 * _MB
    upload_bytes: int = 64 * _MB
    text_characters: int = 1_000_000
    context_characters: int = 10_000
    batch_items: int = 1000
    spans: int = 20_000
    top: int = 1000
    candidates: int = 100_000
    queue_requests: int = 256
    queue_mentions: int = 50_000
    queue_bytes: int = 512 * _MB


LIMITS = Limits()


@dataclass(frozen=True)
class Settings:
    """The options of `pivotlink serve`."""

    host: str = "127.0.0.1"
    token: str | None = None
    no_token: bool = False
    allowed_hosts: tuple[str, ...] = ()
    allowed_origins: tuple[str, ...] = ()
    shown_fields: tuple[str, ...] = ()
    allow_decisions: bool = False
    catalogues: FilePath | None = None
    no_catalogues: bool = False
    iri_prefix: str = "urn:pivotlink:entity:"
    spotlight_offsets: Literal["utf-16", "code-points"] = "utf-16"
    workers: int = 1
    refresh_seconds: float = 2.0

    @property
    def is_private(self) -> bool:
        """Whether the server is meant for this machine alone. Another name implies a proxy."""
        names = (host_name(name) or name for name in self.allowed_hosts)
        return all(map(is_loopback, [self.host, *names]))

    def __post_init__(self) -> None:
        make_one = "make one with `openssl rand -hex 16`"
        if self.token is None and not (self.no_token or is_loopback(self.host)):
            raise PivotlinkError(
                f"other machines can reach {self.host or 'every address'}, so set PIVOTLINK_TOKEN "
                f"({make_one}), or pass --no-token to let anyone read the catalogue"
            )
        if self.token is not None and self.no_token:
            raise PivotlinkError("there is both a token and --no-token; leave one out")
        if self.token is not None and not re.fullmatch(r"[\w~-][\w.~-]*", self.token, re.ASCII):
            raise PivotlinkError(f"a token may have letters, digits and -._~ only; {make_one}")
        if self.workers < 1:
            raise PivotlinkError("a server needs at least one worker")
        if self.catalogues and self.no_catalogues:
            raise PivotlinkError("there is both --catalogues and --no-catalogues; leave one out")
        for origin in self.allowed_origins:
            if not re.fullmatch(r"\*|https?://[^/\s*]+/?", origin):
                raise PivotlinkError(f"an origin looks like https://example.org:8443, not {origin}")
        for name in self.allowed_hosts:
            if name != "*" and ("*" in name or not host_name(name)):
                raise PivotlinkError(f"a host name looks like linker.example.org, not {name}")
        try:
            NamedNode(f"{self.iri_prefix}a%20b")
        except ValueError:
            raise PivotlinkError(
                f"an IRI prefix looks like https://example.org/id/, not {self.iri_prefix}"
            ) from None

    @property
    def fields(self) -> tuple[str, ...] | None:
        """The fields that may be shown and compared, or None for all of them.

        A server with another name or origin stands behind a proxy, or serves others' pages.
        """
        sites = (urlsplit(origin).hostname or origin for origin in self.allowed_origins)
        is_own = self.is_private and all(map(is_loopback, sites))
        return None if is_own and not self.shown_fields else self.shown_fields


def host_name(authority: str) -> str | None:
    """Return the name in `name:port`, or None if there is more to it than that."""
    if not re.fullmatch(r"[\w.:\[\]-]+", authority, re.ASCII):
        return None
    try:
        parts = urlsplit(f"//{authority}")
        return parts.hostname if parts.port != 0 else None
    except ValueError:
        return None


def address_of(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def is_loopback(host: str) -> bool:
    address = address_of(host)
    return host == "localhost" if address is None else address.is_loopback
