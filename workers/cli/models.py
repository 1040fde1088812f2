"""The commands that work on a model file, in the order of `monitor --help`."""

import typer

from workers.cli import arc, evaluate, score, train

app = typer.Typer()
for commands in (score, train, evaluate, arc):
    app.add_typer(commands.app)
