"""Find the files of a local model in a folder of the user's, or download them from the hub."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from contextos_vault.config import CAN_RUN_ONNX
from contextos_vault.hints import Hint, Message
from contextos_vault.models.errors import ModelError, quote_safely
from contextos_vault.storage import disk
from contextos_vault.storage.cache import load_cached, save_cached
from contextos_vault.storage.user_dirs import cache_folder

_REQUIRED_FILES = ("config.json", "tokenizer.json")
_DIGEST_CACHE = "model-digest"
_LISTING_SECONDS = 30


@dataclass(frozen=True)
class ModelKind:
    """Lists the files that a kind of model has."""

    setting: str  # its name in config.yaml
    weights: tuple[str, ...]  # the first that exists is used
    optional: tuple[str, ...] = ()

    def select_files(self, present: set[str], where: str) -> list[str]:
        """Return the files to use, weights first. Raise if `present` lacks a required one."""
        usable = [name for name in self.weights if CAN_RUN_ONNX or not name.endswith(".onnx")]
        weights = next((name for name in usable if name in present), usable[0])
        if weights not in present and present.intersection(self.weights):
            message = (
                f"{where} has its weights only as ONNX, and this computer lacks ONNX Runtime, "
                "which `semantic` includes only where it is supported. Keyword search still "
                f"works. Remove `{self.setting}` from config.yaml to use the default model, "
                f"or choose one that has {weights}."
            )
            raise ModelError("model-unsupported", message)
        if missing := [name for name in (weights, *_REQUIRED_FILES) if name not in present]:
            message = (
                f"{where} has no {' and no '.join(missing)}. "
                f"As `{self.setting}` in config.yaml, choose a model that has these files."
            )
            raise ModelError("model-files-missing", message)
        extras = (f"{weights}_data", f"{weights}.data", *self.optional)
        return [weights, *_REQUIRED_FILES, *(name for name in extras if name in present)]


EMBEDDINGS = ModelKind(
    "embeddings",
    ("onnx/model.onnx", "model.onnx", "model.safetensors"),
    ("1_Pooling/config.json", "sentence_bert_config.json", "modules.json"),
)
RERANKER = ModelKind("reranker", ("model.safetensors",))


@dataclass(frozen=True)
class ModelFiles:
    """Holds where a model's files are."""

    source: str | Path  # a hub name, or a folder of the user's
    folder: Path
    names: tuple[str, ...]  # relative to the folder, with the weights first
    signature: str  # of the files' sizes and times; it differs once one has changed

    @property
    def weights(self) -> Path:
        return self.folder / self.names[0]

    def read_json(self, name: str) -> Any:
        """Return the content of a JSON file, or an empty dict if the model has no such file."""
        return json.loads((self.folder / name).read_bytes()) if name in self.names else {}

    def digest(self) -> str:
        """Return a digest of all the files. It is cached, as hashing would slow every search."""
        digest: str | None = load_cached(self.folder, _DIGEST_CACHE, self.signature)
        if digest is None:
            combined = hashlib.sha256()
            for name in self.names:
                with (self.folder / name).open("rb") as file:
                    combined.update(hashlib.file_digest(file, "sha256").digest())
            digest = combined.hexdigest()
            save_cached(self.folder, _DIGEST_CACHE, self.signature, digest)
        return digest

    def unsupported_error(self, reason: str) -> ModelError:
        """Return the error for a model that is intact but cannot be used."""
        message = (
            f"The model {self.source} cannot be used: {reason}. Choose another in config.yaml."
        )
        return ModelError("model-unsupported", message)

    @contextmanager
    def reporting_damage(self, name: str) -> Iterator[None]:
        """Raise any failure in the `with` block as damage to the file `name`.

        The native libraries raise plain exceptions, so nothing narrower can be caught.
        """
        try:
            yield
        except (ModelError, MemoryError, ImportError):
            raise
        except Exception as error:
            advice = (
                "Replace it, or choose another model in config.yaml."
                if isinstance(self.source, Path)
                else Message(f"Delete the folder {self.folder}, then run ", Hint.INDEX, ".")
            )
            cause = quote_safely(f"{type(error).__name__}: {error}")
            message = Message(
                f"{self.folder / name} is damaged or does not fit the model ({cause}). ", advice
            )
            raise ModelError("model-files-damaged", message) from None


def find_files(source: str | Path, kind: ModelKind, *, download: bool) -> ModelFiles:
    """Return a model's files. With `download`, fetch a hub model that is not here yet."""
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
            message = Message(f"The model {source} is not downloaded. Run ", Hint.INDEX, ".")
            raise ModelError("model-not-downloaded", message) from None
    _download(source, kind, folder)
    return _files_in(source, folder, kind)


def _files_in(source: str | Path, folder: Path, kind: ModelKind) -> ModelFiles:
    """Return the model's files in a folder, or raise if a required one is missing."""
    weights = [f"{name}{ending}" for name in kind.weights for ending in ("", "_data", ".data")]
    possible = (*weights, *_REQUIRED_FILES, *kind.optional)
    present = {name for name in possible if os.path.isfile(folder / name)}  # noqa: PTH113
    names = kind.select_files(present, f"The folder {folder}")
    stats = [(folder / name).stat() for name in names]
    signature = " ".join(f"{s.st_size}:{s.st_mtime_ns}:{s.st_ctime_ns}:{s.st_ino}" for s in stats)
    return ModelFiles(source, folder, tuple(names), signature)


def _download(name: str, kind: ModelKind, folder: Path) -> None:
    """Download a model from the Hugging Face hub.

    `folder` appears only when it is complete, as a missing pooling file would change the vectors.
    """
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"  # read once, on import
    import huggingface_hub
    from filelock import FileLock

    staged = folder.with_name(f".{folder.name}.partial")
    try:
        disk.make_folder(folder.parent, mode=0o700)
        with FileLock(folder.with_name(f".{folder.name}.lock")):
            listing = huggingface_hub.model_info(name, token=False, timeout=_LISTING_SECONDS)
            on_hub = {file.rfilename for file in listing.siblings or ()}
            names = kind.select_files(on_hub, f"The hub's model {name}")
            if all((folder / file).is_file() for file in names):
                return  # another process was first
            for file in names:
                huggingface_hub.hf_hub_download(
                    name, file, revision=listing.sha, local_dir=staged, token=False
                )
            if folder.exists():
                disk.remove_tree(folder)
            disk.rename(staged, folder)
    except ModelError:
        raise
    except Exception as error:  # the client raises the errors of several HTTP libraries
        message = Message(
            f"The model {name} cannot be downloaded ({quote_safely(str(error))}). "
            "Check your network, "
            f"the free disk space and `{kind.setting}` in config.yaml, then run ",
            Hint.INDEX,
            ".",
        )
        raise ModelError("model-download-failed", message) from None
