"""The `levelvote` command.

`app` declares the commands, from the groups of `options`, and `commands` runs them. `files` opens
a `table` (`delimited`, `workbook` or `binary`), whose rows are Arrow batches. `columns` chooses the
`features`, `matching` puts the `labels` on their rows, and `fitting` makes the model. Its `answers`
go out through `output`, and the `summary` to the terminal.
"""

import gc
import io
import signal
import sys
from importlib.util import find_spec


def main() -> None:
    """Run the command. Bad input ends in a message and status 1, never in a traceback."""
    if missing := [name for name in ("openpyxl", "pyarrow", "typer") if find_spec(name) is None]:
        sys.exit(f"levelvote: {needs_extra('The command', missing, 'cli')}")
    from levelvote._cli.app import app
    from levelvote._cli.terminal import printable

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")

    def stop(number: int, _: object) -> None:
        sys.exit(128 + number)  # unwinding removes the drafts

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, stop)
    gc.set_threshold(100_000)  # imports make many objects, and next to no garbage
    _keep_arrow_from_pandas()
    try:
        app(prog_name="levelvote")
    except (ValueError, OSError) as error:
        sys.exit(f"levelvote: {printable(str(error))}")
    except MemoryError as error:
        sys.exit(f"levelvote: There is not enough memory ({error}). Use fewer rows or columns.")
    finally:
        gc.freeze()  # which spares the collections at exit


def _keep_arrow_from_pandas() -> None:
    """Arrow imports pandas for its first array, which takes a third of a small job's time."""
    import pyarrow as pa

    class Hiding:
        def find_spec(self, name: str, *_: object) -> None:
            if name == "pandas":
                raise ImportError(name)

    sys.meta_path.insert(0, hiding := Hiding())
    pa.array([0])  # Arrow remembers that it found none
    sys.meta_path.remove(hiding)


def needs_extra(what: str, packages: list[str], extra: str) -> str:
    """How to install what is missing."""
    return (
        f"{what} needs {', '.join(packages)}. "
        f'In the folder of levelvote\'s source, run: pip install ".[{extra}]"'
    )
