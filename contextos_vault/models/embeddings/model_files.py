"""The files of a model that runs on this computer: in a folder of the user's, or downloaded."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from contextos_vault.models.errors import ModelError, quoted
from contextos_vault.storage.user_dirs import cache_folder
from contextos_vault.storage.user_files import read_cache_file, write_cache_file

_REQUIRED = ("config.json", "tokenizer.json")


@dataclass(frozen=True)
class Kind:
    setting: str
    weights: tuple[str, ...]  # the first that exists is used
    optional: tuple[str, ...] = ()

    def needed(self, present: set[str], where: str) -> list[str]:
        """The files to use, weights first."""
        weights = next((name for name in self.weights if name in present), self.weights[0])
        if missing := [name for name in (weights, *_REQUIRED) if name not in present]:
            message = (
                f"{where} has no {' and no '.join(missing)}. "
                f"As `{self.setting}` in config.yaml, choose a model that has these files."
            )
            raise ModelError("model-files-missing", message)
        beside = (f"{weights}_data", f"{weights}.data", *self.optional)
        return [weights, *_REQUIRED, *(name for name in beside if name in present)]


EMBEDDINGS = Kind(
    "embeddings",
    ("onnx/model.onnx", "model.onnx"),
    ("1_Pooling/config.json", "sentence_bert_config.json", "modules.json"),
)
RERANKER = Kind("reranker", ("model.safetensors",))


@dataclass(frozen=True)
class ModelFiles:
    source: str | Path
    folder: Path
    names: tuple[str, ...]
    stamp: str  # differs once a file has changed

    @property
    def weights(self) -> Path:
        return self.folder / self.names[0]

    def settings(self, name: str) -> Any:
        return json.loads((self.folder / name).read_bytes()) if name in self.names else {}

    def digest(self) -> str:
        """Of the content. It is remembered, since reading it all would slow every search."""
        memo = f"models/digests/{hashlib.sha256(os.fsencode(self.folder)).hexdigest()[:32]}"
        stamp, _, known = (read_cache_file(memo) or b"").decode(errors="replace").partition("\n")
        if stamp == self.stamp and len(known) == 64:
            return known
        whole = hashlib.sha256()
        for name in self.names:
            with (self.folder / name).open("rb") as file:
                whole.update(hashlib.file_digest(file, "sha256").digest())
        write_cache_file(memo, f"{self.stamp}\n{whole.hexdigest()}".encode())
        return whole.hexdigest()

    def unsupported(self, reason: str) -> ModelError:
        message = (
            f"The model {self.source} cannot be used: {reason}. Choose another in config.yaml."
        )
        return ModelError("model-unsupported", message)

    @contextmanager
    def blamed(self, name: str) -> Iterator[None]:
        """The native libraries raise plain exceptions, so nothing narrower can be caught."""
        try:
            yield
        except (ModelError, MemoryError):
            raise
        except Exception as error:
            step = (
                "Replace it, or choose another model in config.yaml."
                if isinstance(self.source, Path)
                else f"Delete the folder {self.folder}, then run `vault index`."
            )
            cause = quoted(f"{type(error).__name__}: {error}")
            message = f"{self.folder / name} is damaged or does not fit the model ({cause}). {step}"
            raise ModelError("model-files-damaged", message) from None


def find_files(source: str | Path, kind: Kind, *, download: bool) -> ModelFiles:
    if isinstance(source, Path):
        if not os.path.isdir(source):  # noqa: PTH112 (Path raises if it may not look)
            message = (
                f"There is no folder {source}. As `{kind.setting}` in config.yaml, give a "
                "model's folder, or a hub name in the form owner/model."
            )
            raise ModelError("model-files-missing", message)
        return _files_in(source, source, kind)
    folder = cache_folder() / "models" / kind.setting / source.replace("/", "--")
    try:
        return _files_in(source, folder, kind)
    except ModelError:
        if not download:
            message = f"The model {source} is not downloaded. Run `vault index`."
            raise ModelError("model-not-downloaded", message) from None
    from contextos_vault.models.embeddings.hub import download_model

    download_model(source, kind, folder)
    return _files_in(source, folder, kind)


def _files_in(source: str | Path, folder: Path, kind: Kind) -> ModelFiles:
    weights = [f"{name}{ending}" for name in kind.weights for ending in ("", "_data", ".data")]
    known = (*weights, *_REQUIRED, *kind.optional)
    present = {name for name in known if os.path.isfile(folder / name)}  # noqa: PTH113
    names = kind.needed(present, f"The folder {folder}")
    states = [(folder / name).stat() for name in names]
    stamp = " ".join(f"{s.st_size}:{s.st_mtime_ns}:{s.st_ctime_ns}:{s.st_ino}" for s in states)
    return ModelFiles(source, folder, tuple(names), stamp)
