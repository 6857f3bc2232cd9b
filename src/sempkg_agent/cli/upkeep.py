"""`doctor`, and the commands that look after the state database."""

import typer

app = typer.Typer()
