"""The commands and their options. Each imports its work late, so that --help answers at once."""

from importlib.metadata import version
from pathlib import Path
from typing import Annotated

import typer

from levelvote._cli import options as o
from levelvote._cli.settings import Columns, Dialect, Job, Labelling, Method
from levelvote._cli.terminal import say

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)


def _show_version(wanted: bool) -> None:
    if wanted:
        say(f"levelvote {version('levelvote')}")
        raise typer.Exit


@app.callback()
def _levelvote(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Label every row of a table from a handful of labels."""


@app.command()
def demo(
    table: Annotated[Path | None, o.option("Output", "Keep the table, as a new .csv file.")] = None,
    plot: o.Plot = None,
) -> None:
    """Classify a made-up table, and say how much of it came out right."""
    from levelvote._cli.demo import demo

    say(*demo(table, plot))


@app.command()
def suggest(
    table: o.TablePath,
    n: Annotated[int, o.option("Output", "How many rows to suggest.", "-n", min=1)] = 20,
    output: Annotated[
        Path | None, o.option("Output", "Write them as a new file to fill in.", "--output", "-o")
    ] = None,
    label: o.Label = None,
    labels: o.LabelFiles = None,
    unlabeled: o.Unlabeled = None,
    background: o.Background = None,
    exact_labels: o.ExactLabels = False,
    features: o.FeatureNames = None,
    ignore: o.Ignore = None,
    skip_bad_rows: o.SkipBadRows = None,
    metric: o.MetricChoice = o.Metric.euclidean,
    scale: o.ScaleChoice = o.Scale.auto,
    encoding: o.Encoding = None,
    decimal_comma: o.DecimalComma = None,
    separator: o.Separator = None,
    header_line: o.HeaderLine = None,
) -> None:
    """List the rows that are most worth labelling next."""
    from levelvote._cli import commands

    job = Job(
        table,
        Dialect(encoding or "utf-8", bool(decimal_comma), separator, header_line),
        Columns(features or (), ignore or (), bool(skip_bad_rows)),
        Labelling(label, labels or (), unlabeled or (), background, exact_labels),
        Method(metric.value, scale.value),
    )
    say(*commands.suggest(job, n, output))


@app.command()
def classify(
    table: o.TablePath,
    output: o.Output,
    save: Annotated[Path | None, o.option("Output", "Keep the model, for `predict`.")] = None,
    plot: o.Plot = None,
    verbatim: o.Verbatim = False,
    label: o.Label = None,
    labels: o.LabelFiles = None,
    unlabeled: o.Unlabeled = None,
    background: o.Background = None,
    exact_labels: o.ExactLabels = False,
    features: o.FeatureNames = None,
    ignore: o.Ignore = None,
    skip_bad_rows: o.SkipBadRows = None,
    metric: o.MetricChoice = o.Metric.euclidean,
    scale: o.ScaleChoice = o.Scale.auto,
    class_prior: Annotated[
        o.Texts, o.option("Method", "A known share, once for each class.", metavar="CLASS=SHARE")
    ] = None,
    min_confidence: Annotated[
        float, o.option("Method", "Give no class below this confidence.", min=0, max=1)
    ] = 0.0,
    outside: Annotated[
        o.Outside, o.option("Method", "What to do where no cluster answers.")
    ] = o.Outside.spread,
    encoding: o.Encoding = None,
    decimal_comma: o.DecimalComma = None,
    separator: o.Separator = None,
    header_line: o.HeaderLine = None,
) -> None:
    """Write the table with a prediction, confidence, cluster and reason for each row."""
    from levelvote._cli import commands

    job = Job(
        table,
        Dialect(encoding or "utf-8", bool(decimal_comma), separator, header_line),
        Columns(features or (), ignore or (), bool(skip_bad_rows)),
        Labelling(label, labels or (), unlabeled or (), background, exact_labels),
        Method(metric.value, scale.value, class_prior or (), min_confidence, outside.value),
    )
    lines = commands.classify(job, output, save, plot, verbatim)
    say(*lines, f"Wrote {', '.join(str(path) for path in (output, save, plot) if path)}.")


@app.command()
def predict(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="From `classify --save`.")],
    table: o.TablePath,
    output: o.Output,
    verbatim: o.Verbatim = False,
    features: o.FeatureNames = None,
    skip_bad_rows: o.SkipBadRows = None,
    encoding: o.Encoding = None,
    decimal_comma: o.DecimalComma = None,
    separator: o.Separator = None,
    header_line: o.HeaderLine = None,
) -> None:
    """Classify a table of any length with a saved model, reading it as the model's own was."""
    from levelvote._cli import commands
    from levelvote._cli.files import check_targets
    from levelvote._cli.model_file import SavedModel

    check_targets([output], [model, table])
    saved = SavedModel.load(model)
    comma = saved.decimal_comma if decimal_comma is None else decimal_comma
    skip = saved.skip_bad_rows if skip_bad_rows is None else skip_bad_rows
    dialect = Dialect(encoding or saved.encoding, comma, separator, header_line)
    columns = Columns(features or (), skip_bad_rows=skip)
    say(*commands.predict(saved, table, dialect, columns, output, verbatim), f"Wrote {output}.")
