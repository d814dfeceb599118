"""The `levelvote` command.

`app` declares the commands and `commands` runs them. Rows flow as Arrow batches from a `table`
(`delimited` for text), through `features` and `labels` to `fitting`, and out through `output`.
"""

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
    try:
        app(prog_name="levelvote")
    except (ValueError, OSError) as error:
        sys.exit(f"levelvote: {printable(str(error))}")


def needs_extra(what: str, packages: list[str], extra: str) -> str:
    """How to install what is missing."""
    return (
        f"{what} needs {', '.join(packages)}. "
        f'In the folder of levelvote\'s source, run: pip install ".[{extra}]"'
    )
