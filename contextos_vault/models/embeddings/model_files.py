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
from contextos_vault.storage import disk
from contextos_vault.storage.cache import load_cached, save_cached
from contextos_vault.storage.user_dirs import cache_folder

_REQUIRED = ("config.json", "tokenizer.json")
_DIGEST_CACHE = "model-digest"
_LISTING_SECONDS = 30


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
        digest: str | None = load_cached(self.folder, _DIGEST_CACHE, self.stamp)
        if digest is None:
            combined = hashlib.sha256()
            for name in self.names:
                with (self.folder / name).open("rb") as file:
                    combined.update(hashlib.file_digest(file, "sha256").digest())
            digest = combined.hexdigest()
            save_cached(self.folder, _DIGEST_CACHE, self.stamp, digest)
        return digest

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
    _download(source, kind, folder)
    return _files_in(source, folder, kind)


def _files_in(source: str | Path, folder: Path, kind: Kind) -> ModelFiles:
    weights = [f"{name}{ending}" for name in kind.weights for ending in ("", "_data", ".data")]
    known = (*weights, *_REQUIRED, *kind.optional)
    present = {name for name in known if os.path.isfile(folder / name)}  # noqa: PTH113
    names = kind.needed(present, f"The folder {folder}")
    states = [(folder / name).stat() for name in names]
    stamp = " ".join(f"{s.st_size}:{s.st_mtime_ns}:{s.st_ctime_ns}:{s.st_ino}" for s in states)
    return ModelFiles(source, folder, tuple(names), stamp)


def _download(name: str, kind: Kind, folder: Path) -> None:
    """`folder` appears only when it is whole: a missing pooling file would change the vectors."""
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"  # read once, on import
    import huggingface_hub
    from filelock import FileLock

    staged = folder.with_name(f".{folder.name}.partial")
    try:
        disk.make_folder(folder.parent, mode=0o700)
        with FileLock(folder.with_name(f".{folder.name}.lock")):
            listing = huggingface_hub.model_info(name, token=False, timeout=_LISTING_SECONDS)
            offered = {file.rfilename for file in listing.siblings or ()}
            needed = kind.needed(offered, f"The hub's model {name}")
            if all((folder / file).is_file() for file in needed):
                return  # another process was first
            for file in needed:
                huggingface_hub.hf_hub_download(
                    name, file, revision=listing.sha, local_dir=staged, token=False
                )
            if folder.exists():
                disk.remove_tree(folder)
            disk.rename(staged, folder)
    except ModelError:
        raise
    except Exception as error:  # the client passes on those of several transports
        message = (
            f"The model {name} cannot be downloaded ({quoted(str(error))}). Check your network, "
            f"the free disk space and `{kind.setting}` in config.yaml, then run `vault index`."
        )
        raise ModelError("model-download-failed", message) from None
