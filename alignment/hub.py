"""Finds a pretrained model's folder, going to the Hugging Face hub only if it is not here yet."""

from contextlib import suppress
from functools import partial
from pathlib import Path

from pivotlink.textio.errors import PivotlinkError, first_line

# An index opens only with the weights that built it, so the default model must never change.
REVISIONS = {"sentence-transformers/LaBSE": "836121a0533e5664b21c7aacc5d22951f2b8b25b"}

_FILES = ["*.json", "model.safetensors", "*Dense/model.safetensors"]


def model_folder(model: str, needed: str, *vocabularies: str) -> Path:
    """Other programs share the hub's cache, so a copy counts only with weights and `needed`."""
    if Path(model).is_dir():
        return Path(model)
    from huggingface_hub import snapshot_download

    files = [*_FILES, *vocabularies]
    fetch = partial(snapshot_download, model, revision=REVISIONS.get(model), allow_patterns=files)
    with suppress(OSError, ValueError):
        folder = Path(fetch(local_files_only=True))
        if (folder / needed).exists() and (folder / "model.safetensors").exists():
            return folder
    try:
        return Path(fetch())
    except Exception as error:  # the hub client raises its HTTP library's errors as well
        raise PivotlinkError(
            f"the model {model} is not a folder and could not be downloaded "
            f"({first_line(error)}). Check its name and your connection, or copy the "
            "model to this machine and name its folder with --model"
        ) from None
