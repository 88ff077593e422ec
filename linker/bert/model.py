"""The disambiguator of Liu et al.: a BERT that scores a passage together with an entity's text."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers

from pivotlink.alignment.hub import model_folder
from pivotlink.alignment.runtime import like_sized_batches
from pivotlink.linker.bert.process import RERANKER_FOLDER
from pivotlink.textio.errors import PivotlinkError, first_line
from pivotlink.textio.files import FilePath

_LONGEST_PAIR = 512
# Small batches waste little on padding, which a CPU pays for and a GPU hardly does.
_BATCH_TOKENS = {"cpu": 256, "cuda": 8192}


class PairClassifier:
    """A transformer with one output. It reads a whole passage and the start of an entity's text."""

    def __init__(self, source: FilePath, entity_tokens: int, pretrained_only: bool) -> None:
        """Load a folder; one that is `pretrained_only` may lack the output layer."""
        self.model, loading = transformers.AutoModelForSequenceClassification.from_pretrained(
            source,
            num_labels=1,
            dtype=torch.float32,
            use_safetensors=True,
            trust_remote_code=False,
            ignore_mismatched_sizes=pretrained_only,
            output_loading_info=True,
        )
        self._tokenizer: Any = transformers.AutoTokenizer.from_pretrained(
            source, trust_remote_code=False, split_special_tokens=True
        )
        # transformers makes up for missing weights and vocabularies, with nonsense as the result.
        if loading["missing_keys"] and not pretrained_only:
            raise ValueError(f"the weights lack {min(loading['missing_keys'])}")
        if len(self._tokenizer) <= len(self._tokenizer.all_special_tokens):
            raise ValueError("it has no vocabulary")
        self.entity_tokens = entity_tokens
        self._device = "cuda" if torch.cuda.is_available() else "cpu"
        self._bfloat16 = _has_bfloat16(self._device)
        self._longest = min(_LONGEST_PAIR, self.model.config.max_position_embeddings)
        self.model.to(self._device).eval()

    def logits(self, pairs: Sequence[tuple[str, str]]) -> torch.Tensor:
        encoded = self._tokenizer(
            [passage for passage, _ in pairs],
            self._shortened([text for _, text in pairs]),
            truncation=True,
            max_length=self._longest,
        )
        lengths = np.array([len(tokens) for tokens in encoded["input_ids"]])
        batches = like_sized_batches(lengths, _BATCH_TOKENS[self._device])
        parts = []
        with torch.autocast(self._device, torch.bfloat16, enabled=self._bfloat16):
            for rows in batches:
                inputs = {name: [values[row] for row in rows] for name, values in encoded.items()}
                padded = self._tokenizer.pad(inputs, return_tensors="pt").to(self._device)
                parts.append(self.model(**padded).logits[:, 0].float())
        return torch.cat(parts)[np.argsort(np.concatenate(batches)).tolist()]

    def predict(self, pairs: Sequence[tuple[str, str]]) -> np.ndarray:
        with torch.inference_mode():
            return self.logits(pairs).cpu().numpy() if pairs else np.empty(0, np.float32)

    def save(self, folder: FilePath) -> None:
        with RERANKER_FOLDER.writing(folder, entity_tokens=self.entity_tokens) as new:
            self.model.save_pretrained(new)
            self._tokenizer.save_pretrained(new)

    def _shortened(self, texts: list[str]) -> list[str]:
        offsets = self._tokenizer(
            texts,
            add_special_tokens=False,
            truncation=True,
            max_length=self.entity_tokens,
            return_offsets_mapping=True,
        )["offset_mapping"]
        return [text[: own[-1][1]] if own else "" for text, own in zip(texts, offsets, strict=True)]


def saved_classifier(folder: FilePath) -> PairClassifier:
    with RERANKER_FOLDER.reading(folder) as manifest:
        if absent := [name for name in manifest["files"] if not Path(folder, name).is_file()]:
            raise ValueError(f"{absent[0]} is missing")
        return PairClassifier(folder, int(manifest["entity_tokens"]), False)


def untrained_classifier(model: str, entity_tokens: int, seed: int) -> PairClassifier:
    """Put a new output layer on a pretrained model, which is a folder or a name on the hub."""
    folder = model_folder(model, "config.json", "vocab.txt", "merges.txt", "*.model")
    torch.manual_seed(seed)
    try:
        return PairClassifier(folder, entity_tokens, True)
    except Exception as error:  # transformers, tokenizers and safetensors each have their own
        raise PivotlinkError(
            f"cannot use the model {model} ({first_line(error)}). --model takes a folder or a "
            "Hugging Face name of a BERT-like model with model.safetensors and a tokenizer"
        ) from None


def _has_bfloat16(device: str) -> bool:
    """Emulated bfloat16 is slower than float32."""
    if device == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))
