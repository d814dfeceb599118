"""The table that each measurement prints."""

from collections.abc import Iterator

import pandas as pd

from benches.tasks import SET_ASIDE

Results = Iterator[tuple[str, dict[str, float]]]  # a row's name, and one draw's figures


def show(results: Results) -> None:
    """Print the mean of each row's draws, and the means of those."""
    names, figures = zip(*results, strict=True)
    table = pd.DataFrame(figures, index=names).groupby(level=0, sort=False).mean()
    means = {"mean, set aside": table[table.index.isin(SET_ASIDE)].mean(), "mean": table.mean()}
    print(pd.concat([table, pd.DataFrame(means).T.dropna(how="all")]).round(3).to_string())
