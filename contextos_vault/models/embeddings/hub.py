"""Downloading a model from the Hugging Face hub."""

import os
from pathlib import Path

from filelock import FileLock

from contextos_vault.models.embeddings.model_files import Kind
from contextos_vault.models.errors import ModelError, quoted
from contextos_vault.storage import disk

# Read once, on import.
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

import huggingface_hub

_LISTING_SECONDS = 30


def download_model(name: str, kind: Kind, folder: Path) -> None:
    """`folder` appears only when it is whole: a missing pooling file would change the vectors."""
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
