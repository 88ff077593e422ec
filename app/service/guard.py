"""Who may ask: the Host header, the asking page's origin, and the token."""

import hmac
import re
from base64 import b64decode
from contextlib import suppress

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pivotlink.service.responses import error_response
from pivotlink.service.settings import Settings, address_of, host_name, is_loopback

_OPENREFINE_ORIGINS = ("http://127.0.0.1:3333", "http://localhost:3333")
_TOKEN_IN_PATH = re.compile(r"/token/([^/]+)(?=/(?:reconcile|rest|nif)\b)")
_ENTITY_PAGES, _SUGGESTIONS = "/reconcile/preview/", "/reconcile/suggest/"
_NEEDS_NO_TOKEN = re.compile(r"/|/(page|static)/.*|/api/docs|/api/openapi\.json|/favicon\.ico")
_CONTENT_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
    "connect-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors "
)


class Guard:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app, self._token = app, settings.token
        self._is_local = is_loopback(settings.host)
        self._hosts = {host_name(name) or name for name in (settings.host, *settings.allowed_hosts)}
        self._origins = [origin.rstrip("/").lower() for origin in settings.allowed_origins]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        is_page = scope["path"] == scope.get("root_path", "") + "/"
        if not is_page and _ENTITY_PAGES not in scope["path"]:  # an id may end in a slash
            scope = {**scope, "path": scope["path"].rstrip("/")}
        headers, path = Headers(scope=scope), scope["path"]
        token = ""
        if in_path := _TOKEN_IN_PATH.match(path):
            token, path = in_path[1], path[in_path.end() :]
            scope = {**scope, "root_path": in_path[0]}
        reconciles = path.startswith("/reconcile")
        origins = [*self._origins, *(_OPENREFINE_ORIGINS if reconciles else ())]
        added = {
            "Content-Security-Policy": _CONTENT_POLICY
            + (" ".join(origins) if reconciles else "'none'"),
            "X-Content-Type-Options": "nosniff",
            "Referrer-Policy": "same-origin",
            "Cache-Control": "no-cache",
            "Vary": "Origin",
        }

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(added)
            await send(message)

        answer = self._app
        try:
            self._check_host(headers.get("host", ""))
            added |= _cors_headers(headers, origins)
            if scope["method"] == "OPTIONS" and "access-control-request-method" in headers:
                answer = _preflight(headers)
            elif not _NEEDS_NO_TOKEN.fullmatch(path):
                self._check_token(path, token or _token_in_header(headers, path))
        except HTTPException as refusal:
            answer = error_response(scope, refusal.status_code, refusal.detail, refusal.headers)
        return await answer(scope, receive, send_with_headers)

    def _check_host(self, authority: str) -> None:
        """A page can point a name of its own at this machine, and then counts as our origin."""
        name = host_name(authority)
        if name is None:
            raise HTTPException(400, "the Host header is missing or malformed")
        by_address = not self._is_local and address_of(name) is not None
        if not (is_loopback(name) or by_address or self._hosts & {name, "*"}):
            raise HTTPException(403, f"to serve as {name}, start with --allow-host {name}")

    def _check_token(self, path: str, given: str) -> None:
        if not self._token:
            return
        accepted = [self._token]
        if path.startswith((_ENTITY_PAGES, _SUGGESTIONS)):
            accepted.append(browsing_key(self._token))
        if not any(hmac.compare_digest(given.encode(), own.encode()) for own in accepted):
            # A browser that follows a link asks its user for the token, as a password.
            scheme = 'Basic realm="pivotlink"' if path.startswith(_ENTITY_PAGES) else "Bearer"
            cause = "the token is wrong" if given else "send the header Authorization: Bearer TOKEN"
            raise HTTPException(401, cause, {"WWW-Authenticate": scheme})


def browsing_key(token: str) -> str:
    """Return what stands for the token in a manifest. It opens previews and suggestions alone."""
    return hmac.new(token.encode(), b"previews and suggestions", "sha256").hexdigest()[:32]


def _token_in_header(headers: Headers, path: str) -> str:
    scheme, _, value = headers.get("authorization", "").partition(" ")
    if scheme.lower() == "basic" and path.startswith(_ENTITY_PAGES):
        with suppress(ValueError):
            return b64decode(value).decode().partition(":")[2]
    return value.strip() if scheme.lower() == "bearer" else ""


def is_from_another_site(headers: Headers) -> bool:
    site = headers.get("sec-fetch-site")
    if (origin := headers.get("origin")) is None:  # script and image tags name none
        return site in ("cross-site", "same-site")
    return origin.partition("://")[2] != headers["host"] and site != "same-origin"


def _cors_headers(headers: Headers, origins: list[str]) -> dict[str, str]:
    """Return the CORS headers for the asking page, or refuse it before it costs any work."""
    if not is_from_another_site(headers):
        return {}
    if (origin := headers.get("origin")) is None:
        if headers.get("sec-fetch-mode") != "navigate":
            raise HTTPException(403, "other sites may not embed these answers")
        return {}
    if origin in origins or "*" in origins:
        return {"Access-Control-Allow-Origin": origin}
    raise HTTPException(403, f"to serve pages of {origin}, start with --allow-origin {origin}")


def _preflight(headers: Headers) -> Response:
    allowed = {
        "Access-Control-Allow-Methods": "GET, POST",
        "Access-Control-Allow-Headers": headers.get("access-control-request-headers", "*"),
        "Access-Control-Max-Age": "600",
    }
    return Response(status_code=204, headers=allowed)
