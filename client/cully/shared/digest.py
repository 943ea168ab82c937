"""SHA-256 of short inputs, without `hashlib`: loading OpenSSL would be the slowest import of most hooks."""

import sys

try:
    if sys.version_info >= (3, 12):
        from _sha2 import sha256
    else:
        from _sha256 import sha256
except ImportError:  # some distributions build Python without its own hashes
    from hashlib import sha256


def sha256_hex(data: bytes) -> str:
    return str(sha256(data).hexdigest())
