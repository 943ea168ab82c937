"""Whether a connection protects the token: plain HTTP, and a company's own certificate authority."""

import os
import re

from cully.shared.addresses import is_exposed
from cully.shared.errors import CullyError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ssl import SSLContext

_MOST_PEM_CHARS = 4 * 1024 * 1024
# Why a certificate was refused: two codes of OpenSSL, then those of macOS.
_WRONG_NAME = (62, 64, -67602)
_OUT_OF_DATE = (9, 10, -67818, -67819)


def plain_http_warning(url: str) -> str | None:
    if is_exposed(url):
        return f"{url} is plain HTTP, so the token and notes travel unencrypted."
    return None


def read_authority(path: str) -> str:
    """The certificates of a PEM file, without any key or comment that stands beside them."""
    import ssl

    fix = "Give --ca-file, or CULLY_CA_FILE, the authority's certificate as a PEM file in UTF-8."
    try:
        with open(os.path.expanduser(path), encoding="utf-8-sig") as file:
            text = file.read(_MOST_PEM_CHARS + 1)
        if len(text) > _MOST_PEM_CHARS:
            raise CullyError(f"{path} has more than 4 MB, which is too much for certificates.", fix)
        found = re.findall(r"-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----", text)
    except OSError as error:
        raise CullyError(f"Cannot read {path}: {error.strerror}.", fix) from error
    except ValueError:
        found = []
    if not found:
        raise CullyError(
            f"{path} holds no PEM certificate.", f"{fix} `openssl x509 -inform der -in FILE` converts a binary one."
        )
    authority = "\n".join(found) + "\n"
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=authority)
    except (ssl.SSLError, TypeError) as error:
        raise CullyError(f"A certificate in {path} is damaged.", fix) from error
    return authority


def also_trusting(context: "SSLContext", authority: str | None) -> "SSLContext":
    if authority:
        import ssl

        context.load_verify_locations(cadata=authority)
        # Companies often hand out the issuing authority, not its root. Python accepts that unasked from 3.13.
        context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    return context


def tls_fix(url: str, error: BaseException | None) -> str | None:
    """What to do, if `error` comes from a failure of TLS."""
    import ssl

    while error and not isinstance(error, ssl.SSLError):
        error = error.__cause__ or error.__context__
    if type(error) is ssl.SSLError:  # no subclass, such as that of a connection that broke off
        return "If the server speaks plain HTTP, start its address with http://."
    if not isinstance(error, ssl.SSLCertVerificationError):
        return None
    code = getattr(error, "verify_code", None)
    if code in _WRONG_NAME:
        return "Run `cully login` with the name that the server's certificate was made for."
    if code in _OUT_OF_DATE:
        return "Check this machine's clock, or ask the server's admin to renew the certificate."
    return f"If your company's own authority signed its certificate, run `cully login {url} --ca-file PEM`."
