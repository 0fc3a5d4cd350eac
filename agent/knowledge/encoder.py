"""A BERT sentence encoder in numpy.

Most of a multilingual model is its vocabulary, of which a text touches a few rows. Mapping the weights leaves the
rest on disk and shares them between workers, which is what lets the model run on a small server.
"""

import hashlib
import json
import mmap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sentencepiece import SentencePieceProcessor

from agent.text.strings import encodable

TOKEN_LIMIT = 128
CHARACTER_LIMIT = 2000
HEADER_LIMIT = 1_000_000

_START, _END, _UNKNOWN = 0, 2, 3  # XLM-R's numbering, in which every other piece is SentencePiece's plus one.

Floats = NDArray[np.floating[Any]]


class Encoder:
    def __init__(self, folder: Path) -> None:
        config = json.loads((folder / "config.json").read_bytes())
        if (config["model_type"], config["hidden_act"]) != ("bert", "gelu"):
            raise ValueError(f"it is a {config['model_type']} model with {config['hidden_act']}")
        self._layers: int = config["num_hidden_layers"]
        self._heads: int = config["num_attention_heads"]
        self._epsilon: float = config["layer_norm_eps"]
        self._pieces = SentencePieceProcessor(model_file=str(folder / "sentencepiece.bpe.model"))
        with (folder / "model.safetensors").open("rb") as file:
            mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        self._weights = _tensors(mapped)
        # By content: vectors outlive a move of the folder, and never outlive a change of model.
        self.id = hashlib.sha256(mapped[-1_000_000:]).hexdigest()[:16]
        self.encode("A missing weight fails here, not in a search.")

    def encode(self, text: str) -> Floats:
        """The mean of the last layer, at length one."""
        pieces = self._pieces.encode(encodable(text[:CHARACTER_LIMIT]))[: TOKEN_LIMIT - 2]
        tokens = [_START, *(piece + 1 if piece else _UNKNOWN for piece in pieces), _END]
        states = self._normalised(
            "embeddings.LayerNorm",
            self._weights["embeddings.word_embeddings.weight"][tokens]
            + self._weights["embeddings.position_embeddings.weight"][: len(tokens)]
            + self._weights["embeddings.token_type_embeddings.weight"][0],
        )
        for number in range(self._layers):
            layer = f"encoder.layer.{number}"
            attended = self._dense(f"{layer}.attention.output.dense", self._attention(layer, states))
            states = self._normalised(f"{layer}.attention.output.LayerNorm", states + attended)
            widened = _gelu(self._dense(f"{layer}.intermediate.dense", states))
            narrowed = self._dense(f"{layer}.output.dense", widened)
            states = self._normalised(f"{layer}.output.LayerNorm", states + narrowed)
        mean = states.mean(axis=0)
        return np.asarray(mean / np.linalg.norm(mean))

    def encode_all(self, texts: Sequence[str]) -> list[list[float]]:
        return [self.encode(text).tolist() for text in texts]

    def _attention(self, layer: str, states: Floats) -> Floats:
        query, key, value = (
            self._dense(f"{layer}.attention.self.{part}", states).reshape(len(states), self._heads, -1).swapaxes(0, 1)
            for part in ("query", "key", "value")
        )
        scores = query @ key.swapaxes(1, 2) / query.shape[-1] ** 0.5
        shares = np.exp(scores - scores.max(axis=-1, keepdims=True))
        return np.asarray((shares / shares.sum(axis=-1, keepdims=True) @ value).swapaxes(0, 1).reshape(states.shape))

    def _dense(self, name: str, states: Floats) -> Floats:
        return np.asarray(states @ self._weights[f"{name}.weight"].T + self._weights[f"{name}.bias"])

    def _normalised(self, name: str, states: Floats) -> Floats:
        spread = np.sqrt(states.var(axis=-1, keepdims=True) + self._epsilon)
        scaled = (states - states.mean(axis=-1, keepdims=True)) / spread
        return np.asarray(scaled * self._weights[f"{name}.weight"] + self._weights[f"{name}.bias"])


def cosines(stored: Sequence[bytes], wanted: Sequence[float]) -> list[float]:
    vectors = np.frombuffer(b"".join(stored), np.int8).reshape(len(stored), -1).astype(np.float32)
    return list((vectors @ np.asarray(wanted, np.float32) / np.linalg.norm(vectors, axis=1)).tolist())


def _gelu(x: Floats) -> Floats:
    """The usual approximation by tanh, because numpy has no erf."""
    return np.asarray(0.5 * x * (1 + np.tanh(0.7978845608 * (x + 0.044715 * x * x * x))))


def _tensors(mapped: mmap.mmap) -> dict[str, Floats]:
    """Views into a safetensors file. That format's own library would copy each tensor into memory."""
    start = 8 + min(int.from_bytes(mapped[:8], "little"), HEADER_LIMIT)
    data = memoryview(mapped)[start:]
    return {
        name: np.frombuffer(data[slice(*tensor["data_offsets"])], "<f4").reshape(tensor["shape"])
        for name, tensor in json.loads(mapped[8:start]).items()
        if tensor.get("dtype") == "F32"
    }
