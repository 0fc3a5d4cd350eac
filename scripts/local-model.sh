#!/bin/sh
# What `make test-slow` needs: llama.cpp and Ollama from conda-forge, and the smallest chat model (about 1.5 GB in all).
set -eu
tools=$PWD/.tools/local-model
[ -e "$tools.done" ] && exit
command -v micromamba >/dev/null || {
    echo "make test-slow installs llama.cpp and Ollama with micromamba. Install that first: https://mamba.readthedocs.io" >&2
    exit 1
}
echo "Setting up llama.cpp, Ollama and SmolLM2-135M..."
for server in llama.cpp ollama; do
    [ -d "$tools/$server/bin" ] || micromamba create -y -q -p "$tools/$server" -c conda-forge "$server=*=cpu*"
done
.venv/bin/python - "$tools/weights" <<'PYTHON'
import sys

from huggingface_hub import hf_hub_download

settings = ("config", "generation_config", "tokenizer", "tokenizer_config", "special_tokens_map")
for name in ("model.safetensors", *(f"{each}.json" for each in settings)):
    hf_hub_download("HuggingFaceTB/SmolLM2-135M-Instruct", name, local_dir=sys.argv[1])
PYTHON
touch "$tools.done"
