"""`SEMPKG_AGENT_*` variables, from the environment or a `.env` file in the current folder."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from sempkg_agent.contract import MAX_FINDINGS, MAX_HITS
from sempkg_agent.errors import UsageError, describe_invalid

PREFIX = "SEMPKG_AGENT_"

LogLevel = Annotated[Literal["DEBUG", "INFO", "WARNING", "ERROR", "CRITICAL"], BeforeValidator(str.upper)]


class Settings(BaseSettings):
    """Every setting; docs/settings.md describes them."""

    model_config = SettingsConfigDict(
        env_prefix=PREFIX,
        env_file=".env",
        env_file_encoding="utf-8-sig",
        env_ignore_empty=True,
        extra="ignore",
        frozen=True,
    )

    mcp_workspace: Path = Path()
    rerank_model: str = "cross-encoder/ms-marco-MiniLM-L6-v2"
    max_findings: int = Field(12, ge=1, le=MAX_FINDINGS)
    default_query_limit: int = Field(10, ge=1, le=MAX_HITS)
    registry_token: SecretStr | None = None

    host: str = "127.0.0.1"
    port: int = Field(8900, ge=0, le=65535)
    log_level: LogLevel = "INFO"


def load_settings(workspace: Path | str | None = None) -> Settings:
    """The settings in force. A given `workspace` beats `MCP_WORKSPACE`."""
    try:
        return Settings() if workspace is None else Settings(mcp_workspace=Path(workspace))
    except ValidationError as error:
        problems = [{**problem, "loc": [PREFIX + str(problem["loc"][0]).upper()]} for problem in error.errors()]
        raise UsageError(f"Fix this setting in the environment or in .env. {describe_invalid(problems)}") from None
    except UnicodeDecodeError:
        raise UsageError(".env is not UTF-8. Save it again with that encoding.") from None
