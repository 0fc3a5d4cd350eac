"""Find or download the model for search by meaning. Needs the extra `morrow[meaning]`, so it is imported late.

python -m agent.knowledge.embedder [NAME]
"""

import sys
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from agent.core.errors import InputError
from agent.core.log import log
from agent.knowledge.vectors import VectorIndex

if TYPE_CHECKING:
    from agent.knowledge.encoder import Encoder

DEFAULT_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
FILES = ("config.json", "model.safetensors", "sentencepiece.bpe.model")

_NO_EXTRA = "Search by meaning needs its extra: pip install 'morrow[meaning]'"


def fetch_model(name: str) -> Path:
    """Download a model from its hub and check that it loads. Nothing else here uses the network."""
    if not Path(name).expanduser().is_dir():
        try:
            from huggingface_hub import hf_hub_download

            for file in FILES:
                hf_hub_download(name, file)
        except ImportError:
            raise InputError(_NO_EXTRA) from None
        except Exception as error:  # The hub's errors and its HTTP client's share no base class.
            raise InputError(f"{name} could not be downloaded: {error}") from None
    load_model(name)
    return _folder(name)


@cache
def load_model(name: str) -> "Encoder":
    """From a folder or from the hub's local cache. A failure is not cached, so a later download is noticed."""
    try:
        from agent.knowledge.encoder import Encoder

        return Encoder(_folder(name))
    except ImportError:
        raise InputError(_NO_EXTRA) from None
    except (OSError, ValueError, LookupError, RuntimeError, TypeError) as error:
        raise InputError(f"{name} is not a BERT sentence model with the files {', '.join(FILES)}: {error}") from None


def vector_index(name: str) -> VectorIndex | None:
    """None with a model that cannot load. Keyword search still works then, and `doctor` names it."""
    try:
        encoder = load_model(name)
    except InputError as error:
        _warn_once(str(error))
        return None
    from agent.knowledge.encoder import cosines

    return VectorIndex(encoder, cosines)


@cache
def _warn_once(cause: str) -> None:
    log.warning("memory is searched by keywords alone", cause=cause)


def _folder(name: str) -> Path:
    if (folder := Path(name).expanduser()).is_dir():
        return folder
    if name.startswith(("/", ".", "~")):
        raise InputError(f"The embedder's folder {name} does not exist")
    from huggingface_hub import try_to_load_from_cache

    if isinstance(weights := try_to_load_from_cache(name, "model.safetensors"), str):
        return Path(weights).parent
    raise InputError(f"{name} is not downloaded; run: python -m agent.knowledge.embedder {name}")


if __name__ == "__main__":
    try:
        print(f"The model is ready in {fetch_model(sys.argv[1] if sys.argv[1:] else DEFAULT_MODEL)}")
    except InputError as error:
        sys.exit(str(error))
