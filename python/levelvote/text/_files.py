"""Finding a sentence model's files: in a folder, or on the Hugging Face Hub."""

import hashlib
import json
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from huggingface_hub import constants, snapshot_download
from huggingface_hub.errors import HFValidationError, LocalEntryNotFoundError

_NETWORKS = ("onnx/model.onnx", "model.onnx")
_TOKENIZER = "tokenizer.json"
_POOLING = "1_Pooling/config.json"
_WANTED = [*_NETWORKS, _TOKENIZER, _POOLING]
_LAYOUT = f"{_TOKENIZER} and {' or '.join(_NETWORKS)}"


@dataclass(frozen=True)
class ModelFiles:
    """The ONNX `network` and its `tokenizer`.

    A text's vector is that of its `first_token` if the model was trained so, or else the mean.
    """

    network: Path
    tokenizer: Path
    first_token: bool

    @classmethod
    def find(cls, model: str) -> Self:
        """Those in the folder `model`, or else those of the Hub's model, downloaded only once."""
        if Path(model).is_dir():
            found = cls._in_folder(Path(model))
        else:
            found = cls._in_folder(_downloaded(model)) or cls._in_folder(_download(model))
        if found is None:
            raise ValueError(
                f"The text model {model!r} is not in the ONNX format: it needs {_LAYOUT}. "
                "Name one that has them."
            )
        return found

    @classmethod
    def _in_folder(cls, folder: Path | None) -> Self | None:
        if folder is None or not (folder / _TOKENIZER).is_file():
            return None
        networks = [folder / name for name in _NETWORKS if (folder / name).is_file()]
        pooling = json.loads(path.read_bytes()) if (path := folder / _POOLING).is_file() else {}
        first_token = bool(pooling.get("pooling_mode_cls_token"))
        return cls(networks[0], folder / _TOKENIZER, first_token) if networks else None

    def checksum(self, max_tokens: int) -> str:
        """Equal for models that give equal vectors, wherever they are kept."""
        total = hashlib.sha256(f"{self.first_token} {max_tokens}".encode())
        for path in (self.network, self.tokenizer):
            with path.open("rb") as file:
                total.update(hashlib.file_digest(file, "sha256").digest())
        return total.hexdigest()[:16]


def _downloaded(model: str) -> Path | None:
    try:
        return Path(snapshot_download(model, allow_patterns=_WANTED, local_files_only=True))
    except LocalEntryNotFoundError:
        return None
    except HFValidationError as error:
        raise ValueError(
            f"The text model {model!r} is neither a folder nor a name on the Hugging Face Hub, "
            'which has the form "owner/model". Check the path.'
        ) from error


def _download(model: str) -> Path:
    print(
        f"Downloading the text model {model} (its ONNX network and its tokenizer) from "
        f"{constants.ENDPOINT} into {constants.HF_HUB_CACHE}. This happens once, and none of "
        "your texts is sent.",
        file=sys.stderr,
    )
    try:
        return Path(snapshot_download(model, allow_patterns=_WANTED))
    except OSError as error:
        raise OSError(
            f"The text model {model!r} is no folder here, and could not be downloaded from "
            f"{constants.ENDPOINT}. Check its name and the network. Or copy its {_LAYOUT} from "
            "another computer into a folder, and name that folder as the model."
        ) from error
