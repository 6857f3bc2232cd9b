"""The `/docs` route: the OpenAPI schema as one page, with no script and no external resource."""

from collections.abc import Iterable, Iterator
from html import escape
from typing import Any

from fastapi import APIRouter, Request
from fastapi.responses import HTMLResponse
from markdown_it import MarkdownIt

Schema = dict[str, Any]

_POLICY = "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'"
_STYLE = """
:root { color-scheme: light dark; font: 16px/1.5 system-ui }
body { max-width: 56rem; margin: 2rem auto; padding: 0 1rem }
h3 { margin: 2rem 0 0; font-family: ui-monospace, monospace }
table { width: 100%; border-collapse: collapse; table-layout: fixed; overflow-wrap: anywhere }
th, td { padding: .3rem .5rem; border-top: 1px solid #8886; text-align: left; vertical-align: top }
"""
_markdown = MarkdownIt("js-default")


def routes() -> APIRouter:
    router = APIRouter()

    @router.get("/docs", include_in_schema=False)
    def page(request: Request) -> HTMLResponse:
        return HTMLResponse("\n".join(_page(request.app.openapi())), headers={"Content-Security-Policy": _POLICY})

    return router


def _page(api: Schema) -> Iterator[str]:
    title = escape(f"{api['info']['title']} {api['info']['version']}")
    yield '<!doctype html><html lang="en"><meta name="viewport" content="width=device-width">'
    yield f"<title>{title}</title><style>{_STYLE}</style><main><h1>{title}</h1>"
    yield '<p>Drawn from <a href="openapi.json">openapi.json</a>.</p><h2>Routes</h2>'
    for path, operations in api["paths"].items():
        for method, operation in operations.items():
            yield f"<h3>{method.upper()} {escape(path)}</h3>{_markdown.render(operation.get('description', ''))}"
            yield _table(_operation_rows(operation))
    yield "<h2>Types</h2>"
    for name, schema in api["components"]["schemas"].items():
        yield f'<h3 id="{escape(name)}">{escape(name)}</h3>{_markdown.render(schema.get("description", ""))}'
        required = schema.get("required", ())
        yield _table(_row(key, field, key in required, field) for key, field in schema.get("properties", {}).items())
    yield "</main></html>"


def _operation_rows(operation: Schema) -> Iterator[str]:
    for parameter in operation.get("parameters", ()):
        yield _row(parameter["name"], parameter["schema"], parameter["required"], parameter)
    for name, part in {"body": operation.get("requestBody"), **operation["responses"]}.items():
        if part:
            content: Schema = next(iter(part.get("content", {}).values()), {})
            yield _row(name, content.get("schema", {}), True, part)


def _table(rows: Iterable[str]) -> str:
    return f"<table>{''.join(rows)}</table>"


def _row(name: str, schema: Schema, required: bool, described: Schema) -> str:
    description = _markdown.renderInline(described.get("description", ""))
    return f'<tr><th scope="row">{escape(name)}{"" if required else "?"}<td>{_type(schema)}<td>{description}'


def _type(schema: Schema) -> str:
    if "$ref" in schema:
        name = escape(schema["$ref"].rpartition("/")[2])
        return f'<a href="#{name}">{name}</a>'
    if "anyOf" in schema:
        return " | ".join(map(_type, schema["anyOf"]))
    if "items" in schema:
        return f"list of {_type(schema['items'])}"
    return escape(" | ".join(map(str, schema.get("enum") or [schema.get("const", schema.get("type", ""))])))
