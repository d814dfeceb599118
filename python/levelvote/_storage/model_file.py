"""Writing and reading a fitted record, with its estimator's name and parameters."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from levelvote._core import gather
from levelvote._data.sample import stride
from levelvote._fitting.level_set import LevelSetMethod
from levelvote._fitting.method import Method
from levelvote._fitting.tree import TreeMethod
from levelvote._model import FittedModel
from levelvote._runtime.threads import threads
from levelvote._storage import format_1
from levelvote._storage.archive import Archive, write_archive
from levelvote._storage.files import replacing
from levelvote._storage.schema import build_model, describe_model
from levelvote._storage.values import build_value, describe_value

FORMAT = 2
METHODS: dict[str, type[Method]] = {
    "ClusterTreeClassifier": TreeMethod,
    "LevelSetClassifier": LevelSetMethod,
}


class ModelFile(NamedTuple):
    """What a file holds."""

    estimator: str
    parameters: Mapping[str, Any]
    model: FittedModel

    def write(self, path: str | os.PathLike[str]) -> None:
        """The file appears whole or not at all."""
        parameters = {key: describe_value(value, key) for key, value in self.parameters.items()}
        with threads(self.parameters.get("n_jobs")):
            tree = describe_model(self.model)
        with replacing(Path(path)) as draft:
            head = {"format": FORMAT, "estimator": self.estimator, "parameters": parameters}
            write_archive(draft, head | tree)

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> "ModelFile":
        """Open a file of this format or an older one."""
        with open(path, "rb") as file:
            with blaming(path):
                archive = Archive(file)
                number = int(archive.manifest["format"])
            if number > FORMAT:
                raise ValueError(
                    f"{path} is of format {number}, and this version of levelvote reads up to "
                    f"format {FORMAT}. Upgrade levelvote to load it."
                )
            with blaming(path):
                tree = (
                    format_1.migrate(archive) if number == 1 else archive.unpack(archive.manifest)
                )
                parameters = {key: build_value(node) for key, node in tree["parameters"].items()}
                with threads(parameters.get("n_jobs")):
                    model = build_model(tree, METHODS[tree["estimator"]].of(parameters))
                    _try_out(model)
        return cls(tree["estimator"], parameters, model)


def _try_out(model: FittedModel) -> None:
    """Answering now exposes parts that do not fit together."""
    sample = model.data.sample
    gather(model.clusters.codes, model.clusters.of_point)
    _ = model.transduction, model.cluster_table
    queries = sample.locate(sample.index.points[stride(len(sample.index), 8)])
    model.explain(queries._replace(distance=queries.distance + 1e-100))  # as if they were new


@contextmanager
def blaming(path: str | os.PathLike[str]) -> Iterator[None]:
    """Report any error in the block as a fault of the file."""
    try:
        yield
    except Exception as error:  # bad bytes can fail in any way, and all ways mean the same
        raise ValueError(
            f"{path} is not a levelvote model, or is damaged or cut short "
            f"({type(error).__name__}: {error}). Save the model again."
        ) from error
