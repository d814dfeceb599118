"""The commands and their options. Each imports its work late, so that --help answers at once."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from levelvote._cli import needs_extra
from levelvote._cli import options as o
from levelvote._cli.options import Columns, Dialect, Job, Labelling, option
from levelvote._cli.terminal import say

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)


class _Command(TyperCommand):
    """Takes `--labels a.csv b.csv`, as a shell makes it of `batch*.csv`."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        spread: list[str] = []
        table_is_first = not any(word.startswith("-") for word in args[: 1 + (self.name == "add")])
        for word in args:
            # Unless TABLE came first, it may be what follows the file.
            if spread[-2:-1] == ["--labels"] and not word.startswith("-") and table_is_first:
                spread.append("--labels")
            spread.append(word)
        return super().parse_args(ctx, spread)


def command(function: Callable[..., None]) -> None:
    """Declare a command. A parameter that is a group of `options` stands for all of them."""
    app.command(cls=_Command)(o.flattened(function))


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        say(f"levelvote {version('levelvote')}")
        raise typer.Exit


@app.callback()
def _levelvote(
    _: Annotated[bool, option("Show the version.", "--version", callback=_show_version)] = False,
) -> None:
    """Label every row of a table from a handful of labels."""


@command
def demo(
    table: Annotated[Path | None, option("Keep the table, as a new .csv file.")] = None,
    plot: o.Plot = None,
    page: Annotated[bool, option("Label handwritten digits in the browser.", "--page")] = False,
    *,
    serving: o.Serving,
) -> None:
    """Classify a made-up table, and say how much of it came out right."""
    if page:
        _need_page()
        from levelvote._cli.demo_page import demo_page

        return demo_page(serving)
    from levelvote._cli.demo import demo

    say(*demo(table, plot))


@command
def label(
    job: Job,
    output: Annotated[
        Path, option("The .csv file of labels, to start or resume.", "--output", "-o")
    ],
    serving: o.Serving,
    classified: Annotated[Path | None, option("Where to save the classified table.")] = None,
    save: Annotated[Path | None, option("Where to save the model.")] = None,
) -> None:
    """Label rows by key in the browser, and watch the rest follow."""
    _need_page()
    from levelvote._cli.label import label

    label(job, output, classified, save, serving)


def _need_page() -> None:
    from levelvote._page import missing_packages

    if missing := missing_packages():
        raise ValueError(needs_extra("The page", missing, "page"))


@command
def suggest(
    job: Job,
    n: Annotated[int, option("How many rows to suggest.", "-n", min=1)] = 20,
    output: Annotated[
        Path | None, option("Write them as a new file to fill in.", "--output", "-o")
    ] = None,
) -> None:
    """List the rows that are most worth labelling next."""
    from levelvote._cli import commands

    say(*commands.suggest(job, n, output))


@command
def audit(
    job: Job,
    output: Annotated[Path, option("Write them as a new file to fill in.", "--output", "-o")],
    n: Annotated[int, option("How many rows to draw.", "-n", min=1)] = 300,
) -> None:
    """Draw rows at random to label, from which `classify --audit` certifies the others."""
    from levelvote._cli import commands

    say(*commands.audit(job, n, output))


@command
def classify(job: Job, results: o.Results) -> None:
    """Write the table with a prediction, confidence, cluster and reason for each row."""
    from levelvote._cli import commands

    say(*commands.classify(job, results), _wrote(results.output, results.save, results.plot))


@command
def predict(
    model: o.ModelPath,
    table: o.TablePath,
    output: o.Output,
    columns: Columns,
    dialect: Dialect,
    label: Annotated[str | None, option("A column of labels to score.", metavar="COLUMN")] = None,
    shares_by: o.SharesBy = None,
    verbatim: o.Verbatim = False,
) -> None:
    """Classify a table of any length with a saved model, reading it as the model's own was."""
    from levelvote._cli import commands

    job = Job(table, Labelling(label), columns, dialect=dialect)
    say(*commands.predict(model, job, output, verbatim, shares_by), _wrote(output))


@command
def add(
    model: o.ModelPath,
    table: o.TablePath,
    save: Annotated[Path, option("Where to keep the new model.")],
    labelling: Labelling,
    columns: Columns,
    dialect: Dialect,
    output: Annotated[
        Path | None, option("Write the new rows with their answers.", "--output", "-o")
    ] = None,
    verbatim: o.Verbatim = False,
) -> None:
    """Add a table's rows and labels to a saved model, as if all had been fitted together."""
    from levelvote._cli import commands

    job = Job(table, labelling, columns, dialect=dialect)
    say(*commands.add(model, job, save, output, verbatim), _wrote(output, save))


def _wrote(*paths: Path | None) -> str:
    return f"Wrote {', '.join(str(path) for path in paths if path)}."
