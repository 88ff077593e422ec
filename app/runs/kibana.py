"""Importing saved objects into Kibana, with the search server's credentials."""

import re
import ssl
from typing import Any
from urllib.parse import urlsplit

import httpx

from pivotlink.indexer.engines.elasticsearch.credentials import (
    HOW_TO_SIGN_IN,
    authority,
    credentials_for,
    why_not_signed_in,
    without_secrets,
)
from pivotlink.runs.saved_objects import SavedObject, as_ndjson
from pivotlink.textio.certificates import accept_own_authority, certificate_failure
from pivotlink.textio.errors import EngineError, PivotlinkError
from pivotlink.textio.printing import printable

_TIMEOUT = httpx.Timeout(120, connect=15)
_PAGES = {"dashboard": "dashboards", "search": "discover"}
_SCHEMES = {"api_key": "ApiKey", "basic_auth": "Basic"}


class Kibana:
    """`url` may end with a base path, and with `/s/SPACE`."""

    def __init__(self, url: str) -> None:
        # As pasted from a browser, it goes on to one of Kibana's pages.
        self.url = re.sub(r"(?<!/)/app/.*", "", url.strip()).rstrip("/")
        try:
            address = httpx.URL(self.url)
            is_valid = address.scheme in ("http", "https") and bool(urlsplit(self.url).hostname)
        except (httpx.InvalidURL, ValueError):
            is_valid = False
        # The message does not repeat the URL: any part of it could be a password.
        if not is_valid or re.search("[?#]", self.url) or "@" in url.partition("#")[0]:
            raise PivotlinkError(
                f"write Kibana's URL as http(s)://host:port, without credentials; {HOW_TO_SIGN_IN}"
            )
        self._headers = {"kbn-xsrf": "true"}
        for kind, secret in credentials_for(self.url).items():
            self._headers["Authorization"] = f"{_SCHEMES[kind]} {secret}"

    def install(self, objects: list[SavedObject]) -> str:
        """Add the objects, or replace those of the same ids. Return the address of the last."""
        reply = self._import(as_ndjson(objects))
        if not reply["success"]:
            causes = (
                f"{failed.get('id')} ({failed.get('error', {}).get('type')})"
                for failed in reply.get("errors", [])
            )
            raise EngineError(f"{self.url} did not import {without_secrets(', '.join(causes))}")
        # An id that another space has taken is replaced by a new one.
        moved = {one["id"]: one.get("destinationId") for one in reply.get("successResults", [])}
        kind, id_ = objects[-1]["type"], objects[-1]["id"]
        return printable(f"{self.url}/app/{_PAGES[kind]}#/view/{moved.get(id_) or id_}")

    def _import(self, content: bytes) -> dict[str, Any]:
        try:
            response = httpx.post(
                f"{self.url}/api/saved_objects/_import",
                params={"overwrite": "true"},
                headers=self._headers,
                files={"file": ("pivotlink.ndjson", content, "application/ndjson")},
                verify=_trust(),
                timeout=_TIMEOUT,
                trust_env=False,
            )
        except httpx.HTTPError as error:
            cause = without_secrets(str(error) or "no answer in time")
            hint = (
                "; set PIVOTLINK_ES_CA_CERT to its authority" if certificate_failure(error) else ""
            )
            raise EngineError(f"cannot reach Kibana at {self.url} ({cause}){hint}") from None
        try:
            body = dict(response.json())
        except (ValueError, TypeError):
            body = {}
        if response.status_code == 200 and "success" in body:
            return body
        raise EngineError(f"{self.url} {self._refusal(response.status_code, body)}")

    def _refusal(self, status: int, body: dict[str, Any]) -> str:
        if status == 401:
            return why_not_signed_in()
        if status == 403:
            return "denied access (HTTP 403); the account needs Saved Objects Management"
        if status == 503:
            return "is not ready (HTTP 503); try again later"
        if "statusCode" in body and status != 404:
            return (
                f"refused the import (HTTP {status}: {without_secrets(str(body.get('message')))})"
            )
        return (
            f"does not answer like Kibana (HTTP {status}); "
            "check http or https, the port (usually 5601), the path and the space"
        )


def _trust() -> ssl.SSLContext:
    """Kibana often has a public certificate where the cluster has its own, so both are trusted."""
    context = httpx.create_ssl_context(trust_env=False)
    if file := authority():
        context.load_verify_locations(file)
        accept_own_authority(context)
    return context
