"""The commands about the live model, in the order of `monitor --help`."""

import typer

from workers.cli import labels, versions

app = typer.Typer()
for commands in (labels, versions):
    app.add_typer(commands.app)
