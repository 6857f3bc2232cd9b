"""Keeping secrets out of bundles: credential files by their names, and secrets in other files with detect-secrets."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from pathspec import GitIgnoreSpec

from sempkg_agent.bundles.documents import Document

if TYPE_CHECKING:
    from detect_secrets.plugins.base import RegexBasedDetector

MASK = "⟦secret⟧"
MIN_SECRET_CHARS = 6
MIN_VARIETY = 5  # of different characters: `xxxx-xxxx` stands in for a secret
MAX_LINE_CHARS = 2_000  # the search for assignments is quadratic, and a longer line is no setting

_CREDENTIAL_FILES = GitIgnoreSpec.from_lines(
    [
        *(".env", ".env.*", "*.env", ".envrc", "!*.example", "!*.sample", "!*.template", "!example.env", "!sample.env"),
        *("*.pem", "*.key", "*.p8", "*.p12", "*.pfx", "*.ppk", "*.jks", "*.keystore", "*.kdbx", "*.keytab", "*.ovpn"),
        *("id_rsa", "id_dsa", "id_ecdsa*", "id_ed25519*", "ssh_host_*_key", "**/.ssh/*", "**/.gnupg/**"),
        *(
            ".netrc",
            "_netrc",
            ".npmrc",
            ".pypirc",
            ".pgpass",
            "pgpass.conf",
            ".my.cnf",
            ".htpasswd",
            ".git-credentials",
        ),
        *(".s3cfg", ".boto", ".dockercfg", ".vault-token", ".vault_pass*", ".terraformrc", "rclone.conf", "kubeconfig"),
        *(
            "**/.aws/*",
            "**/.azure/*",
            "**/.kube/*",
            "**/.docker/config.json",
            "**/.config/gh/hosts.yml",
            "*.kubeconfig",
        ),
        *("**/.cargo/credentials*", "**/.gem/credentials", "**/.m2/settings.xml", "**/.config/gcloud/**"),
        *("*.tfstate", "*.tfstate.*", "*.tfvars", "*.tfvars.json", "client_secret*.json", "*credentials*.json"),
        *("secrets.json", "secrets.toml", "secrets.yaml", "secrets.yml", ".*_history"),
    ]
)
# These detectors are slow, and only run on a text that has one of their words.
_NEEDED_WORDS = {
    "ArtifactoryDetector": ["artifactory"],
    "AWSKeyDetector": ["aws", "a3t", "abia", "acca", "akia", "asia"],
    "CloudantDetector": ["cloudant"],
    "IbmCloudIamDetector": ["ibm"],
    "IbmCosHmacDetector": ["ibm"],
    "MailchimpDetector": ["mailchimp"],
    "SlackDetector": ["xox", "hooks.slack"],
    "SoftlayerDetector": ["softlayer"],
    "StripeDetector": ["k_live_"],
    "TelegramBotTokenDetector": ["telegram"],
}
_ALSO_IN_EXAMPLES = {"BasicAuthDetector", "JwtTokenDetector"}  # manuals and tests are full of harmless ones
_REST_OF_TOKEN = re.compile(r"[\w-]+")
_KEY_BODY = re.compile(r"[^\n]*?-----((?:(?!-----).){64,16384})(?:-----|\Z)", re.DOTALL)
_PLACEHOLDER = re.compile(
    r"example|sample|dummy|placeholder|change_?me|your|xxxx|[<{%$*⟦]\W|^[<{%$]|\.\.\.", re.IGNORECASE
)
# A sentence, an address, a variable's name, a version, a type, or a field's name such as `new_password1`.
_NO_PASSWORD = re.compile(r".*(?: |://).*|[A-Z_]+|[\^~]?[\d.]+|string|[a-z_.-]*(?:pass|secret)[a-z_.-]*\d?")
_FIXTURES = re.compile(
    r"(?i)(?:^|/)(?:_*tests?_*|testdata|fixtures|specs?|examples?)/|(?:^|/)test_|[._](?:test|spec)\."
)


class Secret(NamedTuple):
    kind: str
    start: int
    end: int


def is_credential_file(path: str) -> bool:
    return _CREDENTIAL_FILES.match_file(path.lower())


def masked(document: Document) -> tuple[Document, list[str]]:
    """Return the document with a mask for each secret, on the same lines, and the kinds that were found."""
    found, text, at, parts = sorted(find_secrets(document), key=lambda each: each.start), document.text, 0, []
    for secret in found:
        if secret.end > at:
            parts += [text[at : secret.start], re.sub(r"\S[^\r\n]*", MASK, text[max(at, secret.start) : secret.end])]
            at = secret.end
    kinds = sorted({secret.kind for secret in found})
    return replace(document, text="".join([*parts, text[at:]])) if found else document, kinds


def find_secrets(document: Document) -> Iterator[Secret]:
    """Yield tokens and private keys wherever they stand, and passwords where they are unlikely to be examples."""
    lowered = document.text.lower()
    has_examples = document.kind == "docs" or bool(_FIXTURES.search(document.path))
    for name, detector in _detectors().items():
        may_match = any(word in lowered for word in _NEEDED_WORDS.get(name, [""]))
        if may_match and not (has_examples and name in _ALSO_IN_EXAMPLES):
            yield from _matches(name, detector, document)
    if not has_examples and _keywords().search(lowered):
        yield from _assignments(document)


def _matches(name: str, detector: "RegexBasedDetector", document: Document) -> Iterator[Secret]:
    for match in (match for pattern in detector.denylist for match in pattern.finditer(document.text)):
        if name == "PrivateKeyDetector":  # it finds only the first line
            if (body := _KEY_BODY.match(document.text, match.end())) and re.search(r"[\w+/]{40}", body[1]):
                yield Secret(detector.secret_type, *body.span(1))
        elif name == "BasicAuthDetector":
            if _is_password(match[1], document):
                yield Secret(detector.secret_type, *match.span(1))
        elif not _is_placeholder(match[0]):
            rest = _REST_OF_TOKEN.match(document.text, match.end())  # some patterns stop short of its end
            yield Secret(detector.secret_type, match.start(), (rest or match).end())


def _assignments(document: Document) -> Iterator[Secret]:
    """Yield the values of settings such as `password` and `api_key`."""
    from detect_secrets.plugins import keyword

    patterns = (
        keyword.QUOTES_REQUIRED_DENYLIST_REGEX_TO_GROUP
        if document.kind == "code"
        else keyword.CONFIG_DENYLIST_REGEX_TO_GROUP
    )
    start = 0
    for line in document.text.split("\n"):
        if len(line) <= MAX_LINE_CHARS and _keywords().search(line.lower()):
            for value in set(keyword.KeywordDetector().analyze_string(line, patterns)):
                if _is_password(value := value.strip().rstrip(",;"), document):
                    yield Secret("Password", at := start + line.rindex(value), at + len(value))
        start += len(line) + 1


def _is_password(value: str, document: Document) -> bool:
    """Code assigns many a label and name to such words, so there only a mix of letters and digits counts."""
    if _is_placeholder(value) or _NO_PASSWORD.fullmatch(value):
        return False
    return document.kind != "code" or bool(re.search(r"\d", value) and re.search(r"[A-Za-z]", value))


def _is_placeholder(value: str) -> bool:
    return len(value) < MIN_SECRET_CHARS or len(set(value)) < MIN_VARIETY or bool(_PLACEHOLDER.search(value))


@cache
def _detectors() -> "dict[str, RegexBasedDetector]":
    from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class
    from detect_secrets.plugins.base import RegexBasedDetector

    plugins: dict[str, type] = get_mapping_from_secret_type_to_class()
    return {
        each.__name__: each()
        for each in plugins.values()
        if issubclass(each, RegexBasedDetector) and each.__name__ != "IPPublicDetector"  # an address is no secret
    }


@cache
def _keywords() -> re.Pattern[str]:
    from detect_secrets.plugins.keyword import DENYLIST

    return re.compile("|".join(DENYLIST))
