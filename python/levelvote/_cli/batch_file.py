"""The files that a person fills in: some rows of the table, with an empty column of labels."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from levelvote._cli.fitting import Problem
from levelvote._cli.labels import LABEL_COLUMN, label_column
from levelvote._cli.matching import ROW_COLUMN, check_ids
from levelvote._cli.output import write_table
from levelvote._cli.table import take
from levelvote._model import FittedModel
from levelvote._storage.files import replacing

GUESS_COLUMN = "levelvote_guess"


def guesses(model: FittedModel, rows: NDArray[np.intp]) -> dict[str, pa.Array]:
    """The column that shows the model's answers for some fitted rows, once it has any."""
    known = set(model.classes.names.tolist())
    answers = [name if name in known else None for name in model.transduction[rows].tolist()]
    return {GUESS_COLUMN: pa.array(answers)} if known else {}


def write_batch(
    path: Path, problem: Problem, rows: Sequence[int], more: Mapping[str, pa.Array]
) -> list[str]:
    """Write rows of the table after their key, a blank label and `more`. Returns what to do."""
    job, table, chosen = problem.job, problem.table, take(problem.rows, rows)
    label, key, keys = job.labelling.label or LABEL_COLUMN, ROW_COLUMN, pa.array(np.add(rows, 1))
    if job.labelling.id is not None:
        key = check_ids(table, problem.rows, job.labelling.id)
        keys = chosen[key]
    own = {key: keys, label: pa.nulls(len(rows), pa.string()), **more}
    replaced = (*own, ROW_COLUMN, label_column(table, job))
    batch = chosen.select([name for name in table.names if name not in replaced])
    for position, (name, column) in enumerate(own.items()):
        batch = batch.add_column(position, name, column)
    dialect = table.dialect if table.is_text else job.dialect  # in which it will be read
    with replacing(path) as draft:
        batches = batch.combine_chunks().to_batches()
        notes = write_table(draft, batches, batch.column_names, dialect, False)
    return [*notes, "", f'Fill in the column "{label}" on the {len(rows):,} rows of {path}.']
