"""What the environment gives for signing in to a search server and its Kibana."""

import os
import re
import ssl
from base64 import b64encode
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from pivotlink.textio.errors import PivotlinkError
from pivotlink.textio.printing import printable
from pivotlink.textio.progress import log

HOW_TO_SIGN_IN = "set PIVOTLINK_ES_API_KEY, or PIVOTLINK_ES_USER and PIVOTLINK_ES_PASSWORD"


def credentials_for(url: str) -> dict[str, Any]:
    """Return the environment's encoded `api_key` or `basic_auth`, if it has either."""
    found, address = _credentials(), urlsplit(url)
    is_local = address.hostname in ("localhost", "127.0.0.1", "::1")
    if found and address.scheme == "http" and not is_local:
        log.warning("The credentials go to %s unencrypted; prefer https", url)
    return found


def why_not_signed_in() -> str:
    problem = "did not accept the" if _credentials() else "needs"
    return f"{problem} credentials (HTTP 401); {HOW_TO_SIGN_IN}"


def without_secrets(text: str) -> str:
    """Return what a server said, fit to be shown."""
    typed = (os.environ.get(f"PIVOTLINK_ES_{name}", "").strip() for name in ("API_KEY", "PASSWORD"))
    for secret in filter(None, [*_credentials().values(), *typed]):
        text = text.replace(secret, "***")
    return printable(text, 500)


def _credentials() -> dict[str, Any]:
    key = os.environ.get("PIVOTLINK_ES_API_KEY", "").strip()
    user, password = os.environ.get("PIVOTLINK_ES_USER"), os.environ.get("PIVOTLINK_ES_PASSWORD")
    if key:
        # The HTTP library would quote a malformed header in its error.
        if not re.fullmatch(r"[!-~]+", key):
            raise PivotlinkError("PIVOTLINK_ES_API_KEY must be the encoded key, on one line")
        return {"api_key": b64encode(key.encode()).decode() if ":" in key else key}
    if bool(user) != bool(password):
        raise PivotlinkError("set both PIVOTLINK_ES_USER and PIVOTLINK_ES_PASSWORD, or neither")
    # Encoded here, since the client would take ASCII only.
    return {"basic_auth": b64encode(os.fsencode(f"{user}:{password}")).decode()} if user else {}


def authority() -> str | None:
    """Return the file of the user's own certificate authority, if there is one."""
    if not (setting := os.environ.get("PIVOTLINK_ES_CA_CERT")):
        return None
    file = Path(setting).expanduser()
    try:
        ssl.create_default_context(cafile=file)
    except OSError:
        raise PivotlinkError("PIVOTLINK_ES_CA_CERT must name a readable PEM file") from None
    return str(file)
