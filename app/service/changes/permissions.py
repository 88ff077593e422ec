"""What a request may change. Being let in to read, as another site may be, is never enough."""

from fastapi import HTTPException, Request

from pivotlink.service.backend import CATALOGUE_HEADER, backend_of
from pivotlink.service.guard import is_from_another_site
from pivotlink.service.settings import Settings, address_of

_PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-real-ip", "via")
_OWN_PAGE_ONLY = "only this server's own page may do this, not another site's"


def against_building(request: Request) -> str | None:
    """Return why this request may not build, use or delete catalogues, if it may not."""
    settings: Settings = request.app.state.settings
    if is_from_another_site(request.headers):
        return _OWN_PAGE_ONLY
    if settings.no_catalogues or not (settings.catalogues or _is_private(request, settings)):
        return "this server builds no catalogues; its owner can allow it with --catalogues DIR"
    return None


def against_deciding(request: Request) -> str | None:
    """Return why this request may not read or change decisions, if it may not."""
    if CATALOGUE_HEADER in request.headers:
        return against_building(request)
    if is_from_another_site(request.headers):
        return _OWN_PAGE_ONLY
    if backend_of(request).linker.where is None:
        return "the bundled sample keeps no decisions; build a catalogue of your own"
    if not request.app.state.settings.allow_decisions:
        return "this server takes no decisions; its owner can allow it with --allow-decisions"
    return None


def refuse(cause: str | None) -> None:
    if cause:
        raise HTTPException(403, cause)


def _is_private(request: Request, settings: Settings) -> bool:
    """Whether this machine alone reaches the server. A proxy on it would let others in."""
    client = address_of(request.client.host) if request.client else None
    is_passed_on = any(name in request.headers for name in _PROXY_HEADERS)
    return settings.is_private and bool(client and client.is_loopback) and not is_passed_on
