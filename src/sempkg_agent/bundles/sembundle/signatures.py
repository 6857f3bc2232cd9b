"""Ed25519 signatures, made over the hex digits of an archive's SHA-256."""

from pathlib import Path

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from cryptography.hazmat.primitives.serialization import load_pem_private_key, load_pem_public_key

from sempkg_agent.bundles.decoding import decode
from sempkg_agent.errors import UsageError


def load_public_key(file: Path) -> Ed25519PublicKey:
    """Load an Ed25519 public key from a PEM file."""
    try:
        key = load_pem_public_key(_pem(file))
    except (ValueError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, Ed25519PublicKey):
        raise UsageError(f"{file} is not an Ed25519 public key in PEM form. Give the publisher's public key.")
    return key


def load_private_key(file: Path) -> Ed25519PrivateKey:
    """Load an unencrypted Ed25519 private key from a PEM file."""
    try:
        key = load_pem_private_key(_pem(file), password=None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, Ed25519PrivateKey):
        raise UsageError(
            f"{file} is not an unencrypted Ed25519 private key in PEM form. "
            "Make one with: openssl genpkey -algorithm ed25519 -out private.pem"
        )
    return key


def sign(sha256: str, key: Ed25519PrivateKey) -> str:
    """Return the signature in hex, as the `.sig` file holds it."""
    return key.sign(sha256.encode()).hex()


def is_signed(sha256: str, signature: bytes, key: Ed25519PublicKey) -> bool:
    """Return whether `signature` is valid for this digest and key."""
    try:
        key.verify(bytes.fromhex(decode(signature)), sha256.encode())
    except (InvalidSignature, ValueError):
        return False
    return True


def _pem(file: Path) -> bytes:
    try:
        return decode(file.read_bytes()).encode()
    except OSError as error:
        raise UsageError(f"Could not read the key {file}: {error.strerror}. Check the path.") from None
