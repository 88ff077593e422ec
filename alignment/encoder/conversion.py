"""Finds a sentence-transformers model and converts it, once, into the files that we run."""

import json
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import xxhash
from safetensors import SafetensorError, safe_open
from safetensors.numpy import load_file, save_file

from pivotlink.alignment.encoder.student import Student, student_file, students_checksum
from pivotlink.alignment.hub import REVISIONS, model_folder
from pivotlink.alignment.unit_vectors import quantise
from pivotlink.textio.arrays import write_array
from pivotlink.textio.built_once import built_once
from pivotlink.textio.errors import PivotlinkError
from pivotlink.textio.files import cache_folder
from pivotlink.textio.progress import log

WHOLE_GRAPH, STUDENT_GRAPH = "whole.onnx", "student.onnx"

_TOKEN_TABLE = "embeddings.word_embeddings.weight"
_CONVERSION_VERSION = 5
# RoBERTa models number their positions from 2.
_FIRST_POSITION = {"bert": 0, "roberta": 2, "xlm-roberta": 2}


def converted_model(model: str, int8: bool) -> Path:
    """Return the cache folder of a model, given as a hub name or a folder."""
    key = f"{model} {REVISIONS.get(model)} {int8} {_CONVERSION_VERSION} {students_checksum()}"
    if Path(model).is_dir():
        key += str([(f.name, f.stat().st_mtime_ns) for f in sorted(Path(model).rglob("*.*"))])
    name = f"{Path(model).name}-{xxhash.xxh64_hexdigest(key.encode())}"
    return built_once(cache_folder("models") / name, lambda draft: _convert(model, draft, int8))


def teacher_fingerprint(model: str) -> str:
    """Return the hash of a model's own weights, by which its student is found."""
    return _read_json(converted_model(model, True) / "settings.json")["teacher"]


def _convert(model: str, target: Path, int8: bool) -> None:
    source = model_folder(model, "modules.json")
    log.info("Converting %s for this machine, once", model)
    try:
        _write_files(source, target, int8)
    except (FileNotFoundError, KeyError, ValueError, SafetensorError) as error:
        raise PivotlinkError(
            f"cannot use the model {model}: {error}. pivotlink runs sentence-transformers models "
            "of the BERT and XLM-RoBERTa families that have model.safetensors and tokenizer.json"
        ) from None


def _write_files(source: Path, target: Path, int8: bool) -> None:
    from pivotlink.alignment.encoder.graph import Weights, build_graph, build_overflow_probe

    config = _read_json(source / "config.json")
    if config["model_type"] not in _FIRST_POSITION or config["hidden_act"] != "gelu":
        raise ValueError(f"it is a {config['model_type']} model with {config['hidden_act']}")
    settings, head = _read_head(source)
    stored = safe_open(source / "model.safetensors", "np")
    digest = xxhash.xxh3_64(json.dumps(settings).encode())
    for name in sorted(set(stored.keys()) - {_TOKEN_TABLE}):
        digest.update(stored.get_tensor(name).tobytes())
    scales = _write_tokens(stored.get_slice(_TOKEN_TABLE), target / "tokens.npy", digest)
    settings["teacher"] = digest.hexdigest()

    def weights(name: str) -> np.ndarray:
        return stored.get_tensor(name).astype(np.float32, copy=False)

    def write_graph(name: str, tensors: Weights, markers: np.ndarray | None) -> None:
        graph = build_graph(tensors, config, settings["pooling"] == "cls", int8, head, markers)
        (target / name).write_bytes(graph.SerializeToString())

    settings["dimension"] = len(head.get("linear.bias", range(config["hidden_size"])))
    if (path := student_file(settings["teacher"])).exists():
        student = Student(path)
        head["basis"], settings["dimension"] = student.basis, student.basis.shape[1]
        digest.update(student.basis.tobytes())
        write_graph(STUDENT_GRAPH, lambda key: student.altered(key, weights(key)), student.markers)
    write_graph(WHOLE_GRAPH, weights, None)
    (target / "probe.onnx").write_bytes(build_overflow_probe().SerializeToString())
    positions = weights("embeddings.position_embeddings.weight")
    positions = positions[_FIRST_POSITION[config["model_type"]] :]
    positions = positions + weights("embeddings.token_type_embeddings.weight")[0]
    save_file({"positions": positions, "token_scales": scales}, target / "small.safetensors")
    shutil.copyfile(source / "tokenizer.json", target / "tokenizer.json")
    (target / "settings.json").write_text(json.dumps(settings | {"weights": digest.hexdigest()}))


def _write_tokens(table: Any, path: Path, digest: xxhash.xxh3_64) -> np.ndarray:
    """Write the table of token embeddings in int8, and return each row's scale."""
    rows, width = table.get_shape()
    scales = []

    def blocks() -> Iterator[np.ndarray]:
        for start in range(0, rows, 20_000):
            block = table[start : min(start + 20_000, rows)].astype(np.float32)
            digest.update(block.data)
            scales.append(np.abs(block).max(axis=1) / 127)
            yield quantise(block)

    write_array(path, blocks(), (rows, width), np.int8)
    return np.concatenate(scales)


def _read_head(source: Path) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """Read how the token states become one vector: the pooling and any dense layer."""
    settings: dict[str, Any] = {"pooling": "mean"}
    dense: dict[str, np.ndarray] = {}
    for module in _read_json(source / "modules.json"):
        kind, folder = module["type"].rpartition(".")[2], source / module["path"]
        if kind == "Pooling":
            config = _read_json(folder / "config.json")
            flags = [key for key, on in config.items() if key.startswith("pooling_mode_") and on]
            mode = config.get("pooling_mode") or "+".join(flag.split("_")[2] for flag in flags)
            if mode not in ("cls", "mean"):
                raise ValueError(f"it pools by {mode}")
            settings["pooling"] = mode
        elif kind == "Dense" and not dense:
            if not _read_json(folder / "config.json")["activation_function"].endswith("Tanh"):
                raise ValueError("its dense layer does not end in tanh")
            dense = load_file(folder / "model.safetensors")
        elif kind not in ("Transformer", "Normalize"):
            raise ValueError(f"it has an extra {kind} module")
    return settings, dense


def _read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())
