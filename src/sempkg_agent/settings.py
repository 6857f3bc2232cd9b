"""`SEMPKG_AGENT_*` variables, from the environment or a `.env` file in the workspace or the current folder."""

import logging
import os
import re
from difflib import get_close_matches
from functools import cache
from ipaddress import IPv4Network, IPv6Network, ip_network
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, HttpUrl, Json, SecretStr, ValidationError, model_validator
from pydantic_settings import (
    BaseSettings,
    DotEnvSettingsSource,
    NoDecode,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
)

from sempkg_agent.contract.answers import MAX_FINDINGS
from sempkg_agent.contract.excerpts import MAX_HITS
from sempkg_agent.contract.service import ModelInfo
from sempkg_agent.errors import UsageError, describe_invalid

PREFIX = "SEMPKG_AGENT_"
DEFAULT_RERANK_MODEL = "cross-encoder/ms-marco-MiniLM-L6-v2"
DEFAULT_EMBEDDING_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
ENV_FILE = Path(".env")
_ENV_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")

MIN_CONTEXT_TOKENS = 4_096  # the instructions, the tools, a little evidence and a short answer

log = logging.getLogger(__name__)


def _split_names(listed: str | tuple[str, ...]) -> tuple[str, ...]:
    return tuple(listed.replace(",", " ").split()) if isinstance(listed, str) else listed


def _validate_key(key: SecretStr) -> SecretStr:
    text = key.get_secret_value().strip()
    if not (text.isascii() and text.isprintable()):
        raise ValueError("it holds a character that no key has; copy it again")
    return SecretStr(text)


def _validate_header(name: str) -> str:
    if not re.fullmatch(r"[\w-]+", name.strip(), re.ASCII):
        raise ValueError("give the name of one header, such as X-Forwarded-Email")
    return name.strip()


def _parse_network(text: str) -> IPv4Network | IPv6Network:
    try:
        network = ip_network(text)
    except ValueError:
        raise ValueError("give addresses or networks, such as 127.0.0.1,10.0.0.0/24, and no host names") from None
    if isinstance(network, IPv6Network) and (mapped := network.network_address.ipv4_mapped):
        network = IPv4Network((mapped, 32 - (128 - network.prefixlen)))
    if network.prefixlen == 0:
        raise ValueError("this would let anyone claim to be any user; give the proxy's own address")
    return network


LogLevel = Annotated[Literal["DEBUG", "INFO", "WARNING", "ERROR", "CRITICAL"], BeforeValidator(str.upper)]
Mode = Annotated[Literal["human", "agent"], BeforeValidator(str.lower)]
Policy = Annotated[Literal["flag", "drop", "retry"], BeforeValidator(str.lower)]
Names = Annotated[tuple[str, ...], NoDecode, BeforeValidator(_split_names)]
Key = Annotated[SecretStr, AfterValidator(_validate_key)]
Dollars = Annotated[float, Field(ge=0, le=1e9)]
Header = Annotated[str, AfterValidator(_validate_header)]
Network = Annotated[IPv4Network | IPv6Network, BeforeValidator(_parse_network)]
Networks = Annotated[tuple[Network, ...], NoDecode, BeforeValidator(_split_names)]


class Settings(BaseSettings):
    """Every setting; docs/reference/settings.md describes them."""

    model_config = SettingsConfigDict(
        env_prefix=PREFIX,
        env_ignore_empty=True,
        extra="ignore",
        frozen=True,
    )

    mcp_workspace: Path = Path()
    mcp_allowed_tools: Names = ()
    mcp_command: SecretStr | None = None  # a URL may hold a password
    mcp_extra_args: str = ""
    mcp_startup_timeout: float = Field(60, gt=0, le=86_400)
    mcp_pool_size: int = Field(2, ge=1, le=64)
    embedding_model: str = DEFAULT_EMBEDDING_MODEL
    rerank_model: str = DEFAULT_RERANK_MODEL
    max_findings: int = Field(12, ge=1, le=MAX_FINDINGS)
    default_query_limit: int = Field(10, ge=1, le=MAX_HITS)
    registry_token: SecretStr | None = None

    model: str = "anthropic/claude-sonnet-5.5"
    model_catalog: Annotated[Json[list[ModelInfo]] | None, NoDecode] = None
    api_base: HttpUrl | None = None
    model_is_local: bool = False
    api_key: Key | None = None
    openrouter_api_key: Key | None = Field(None, validation_alias="OPENROUTER_API_KEY")
    anthropic_api_key: Key | None = Field(None, validation_alias="ANTHROPIC_API_KEY")
    temperature: float | None = Field(None, ge=0, le=2)
    max_tokens: int = Field(4_096, ge=1)
    context_tokens: int = Field(64_000, ge=MIN_CONTEXT_TOKENS)
    request_timeout: float = Field(120, gt=0, le=86_400)
    max_retries: int = Field(3, ge=0)
    max_iterations: int = Field(12, ge=1)

    kb_mcp: SecretStr | None = None  # a URL may hold a password
    lookup_model: str | None = None
    lookup_timeout: float = Field(4.5, gt=0, le=3_600)

    mode: Mode = "human"
    system_prompt: str | None = None
    system_prompt_file: Path | None = None
    verify_citations: bool = True
    verify_lines: bool = True
    unverified_policy: Policy | None = None
    trace: bool = False

    answer_cache: bool = False
    state_db: SecretStr | None = None  # a URL may hold a password
    retention_days: int | None = Field(None, ge=1, le=36_500)
    refresh_interval: float | None = Field(None, ge=1, le=31_536_000)
    session_budget_tokens: int | None = Field(None, ge=0, le=10**15)
    session_budget_usd: Dollars | None = None
    daily_budget_usd: Dollars | None = None
    caller_daily_budget_usd: Dollars | None = None
    caller_requests_per_minute: int | None = Field(None, ge=1, le=1_000_000)

    ui_title: str = "sempkg knowledge agent"
    ui_subtitle: str = "Cited answers from the exact version of your packages."
    host: str = "127.0.0.1"
    port: int = Field(8900, ge=0, le=65535)
    log_level: LogLevel = "INFO"
    public_url: HttpUrl | None = None
    allowed_hosts: Names = ()
    auth_token: Key | None = None
    admin_token: Key | None = None
    user_header: Header | None = None
    trusted_proxies: Networks = ()
    locked: bool | None = None
    max_concurrent_requests: int = Field(128, ge=1)
    queue_seconds: float = Field(5, ge=0, le=86_400)

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return init_settings, env_settings, *_env_files(init_settings().get("mcp_workspace"))

    @model_validator(mode="after")
    def _validate_authentication(self) -> Self:
        if self.user_header and not self.trusted_proxies:
            raise ValueError(f"{PREFIX}USER_HEADER needs {PREFIX}TRUSTED_PROXIES: set it to the proxy's address")
        if self.trusted_proxies and not self.user_header:
            raise ValueError(f"{PREFIX}TRUSTED_PROXIES needs {PREFIX}USER_HEADER: set it to X-Forwarded-Email, say")
        if self.locked is False and (self.auth_token or self.user_header):
            raise ValueError(f"{PREFIX}LOCKED is off, but AUTH_TOKEN or USER_HEADER locks the service: unset one")
        return self


def load_settings(workspace: Path | str | None = None) -> Settings:
    """Load and validate the settings. A given `workspace` overrides `MCP_WORKSPACE`."""
    _warn_of_unknown(frozenset([*os.environ, *(name for each in _env_files(workspace) for name in each.env_vars)]))
    given: dict[str, Any] = {} if workspace is None else {"mcp_workspace": Path(workspace)}
    try:
        return Settings(**given)
    except ValidationError as error:
        problems = [
            {**problem, "loc": problem["loc"] and [_variable_name(*problem["loc"])]} for problem in error.errors()
        ]
        raise UsageError(f"Fix this setting in the environment or in .env. {describe_invalid(problems)}") from None


def _env_files(workspace: Path | str | None) -> list[DotEnvSettingsSource]:
    """Return the `.env` of the workspace, which wins, and that of the current folder."""
    folder = Path(workspace or os.environ.get(f"{PREFIX}MCP_WORKSPACE") or ".").expanduser()
    files = dict.fromkeys(file.resolve() for file in (folder / ENV_FILE, ENV_FILE) if file.is_file())
    return [DotEnvSettingsSource(Settings, env_file=file, env_file_encoding=_encoding_of(file)) for file in files]


def _encoding_of(file: Path) -> str:
    """Detect the encoding of a `.env`. PowerShell writes UTF-16, and Notepad has written the system's code page."""
    import chardet

    try:
        data = file.read_bytes()
        encoding = (
            chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENV_ENCODINGS)["encoding"] or "utf-8"
        )
        data.decode(encoding)
    except (OSError, UnicodeError):
        raise UsageError(f"{file} cannot be read as text. Check its permissions, and save it as UTF-8.") from None
    return encoding


@cache
def _warn_of_unknown(variables: frozenset[str]) -> None:
    """Warn of variables that are not settings. A misspelt `AUTH_TOKEN` would leave the service open without a word."""
    known = [name.upper() for name, field in Settings.model_fields.items() if not field.validation_alias]
    for name in sorted(each.upper().removeprefix(PREFIX) for each in variables if each.upper().startswith(PREFIX)):
        if name not in known:
            suggestion = "".join(f" Did you mean {PREFIX}{match}?" for match in get_close_matches(name, known, 1))
            log.warning("%s%s is not a setting, and is ignored.%s", PREFIX, name, suggestion)


def _variable_name(field: str | int, *within: str | int) -> str:
    name = PREFIX + str(field).upper() if field in Settings.model_fields else str(field)
    return ".".join([name, *map(str, within)])
