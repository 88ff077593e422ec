"""A user's authority without keyUsage, as Elasticsearch once made them, under 3.13's defaults."""

import socket
import ssl
import threading
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import trustme
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from pivotlink.fetch import downloads
from pivotlink.indexer.engines.elasticsearch.connection import Connection
from pivotlink.runs.kibana import Kibana
from pivotlink.textio.errors import PivotlinkError


def plain_authority():
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name, day = x509.Name.from_rfc4514_string("CN=Own authority"), timedelta(days=1)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.BasicConstraints(ca=True, path_length=None), critical=True)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem, form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    secret = key.private_bytes(pem, form, serialization.NoEncryption())
    return trustme.CA.from_pem(certificate.public_bytes(pem), secret)


class Agreeing(BaseHTTPRequestHandler):
    def do_GET(self):
        self.rfile.read(int(self.headers.get("content-length", 0)))
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", "17")
        self.end_headers()
        self.wfile.write(b'{"success": true}')

    do_POST = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def serve(tmp_path, monkeypatch):
    """Trust one authority, and serve a certificate for `host` from it or from another."""
    authority, file = plain_authority(), str(tmp_path / "ca.pem")
    authority.cert_pem.write_to_path(file)
    for variable in ("PIVOTLINK_ES_CA_CERT", "SSL_CERT_FILE"):
        monkeypatch.setenv(variable, file)
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setattr(downloads, "RETRY_WAITS", ())

    def strict_context(*arguments, create=ssl.create_default_context, **options):
        context = create(*arguments, **options)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    def use_certificate(host="127.0.0.1", issuer=authority):
        issuer.issue_cert(host).configure_cert(context)
        return f"https://127.0.0.1:{server.server_port}"

    monkeypatch.setattr(ssl, "create_default_context", strict_context)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    with HTTPServer(("127.0.0.1", 0), Agreeing) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.005]).start()
        use_certificate.address = server.server_address
        yield use_certificate
        server.shutdown()


def search(url, _):
    return Connection(f"{url}/kb").call(lambda es: es.info()) == {"success": True}


def install(url, _):
    return Kibana(url).install([{"type": "search", "id": "s"}]).endswith("/view/s")


def download(url, folder):
    downloads.download([url], folder / "file")
    return (folder / "file").read_bytes() == b'{"success": true}'


def test_the_defaults_refuse_this_authority(serve, tmp_path):
    serve()
    context = ssl.create_default_context(cafile=tmp_path / "ca.pem")
    with (
        socket.create_connection(serve.address) as plain,
        pytest.raises(ssl.SSLCertVerificationError, match="key usage"),
    ):
        context.wrap_socket(plain, server_hostname="127.0.0.1")


@pytest.mark.parametrize("client", [search, install, download])
def test_it_is_accepted_and_still_verified_against(serve, tmp_path, client):
    for wrong in ({"host": "elsewhere.invalid"}, {"issuer": plain_authority()}):
        with pytest.raises(PivotlinkError, match="certificate"):
            client(serve(**wrong), tmp_path)
    assert client(serve(), tmp_path)
