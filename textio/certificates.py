"""Verifying servers against a user's own certificate authority."""

import ssl

from urllib3.util.ssl_match_hostname import CertificateError


def accept_own_authority(context: ssl.SSLContext) -> None:
    """Drop Python 3.13's demands on a certificate's form. Chain, dates and host are still checked.

    The authority that Elasticsearch generated until April 2025 has no keyUsage, and fails them.
    """
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT


def certificate_failure(error: BaseException | None) -> str:
    """Return why the server's certificate was refused, if that is behind an error."""
    while error and not isinstance(error, ssl.SSLCertVerificationError | CertificateError):
        error = error.__cause__ or error.__context__
    return getattr(error, "verify_message", "it is for another host") if error else ""
