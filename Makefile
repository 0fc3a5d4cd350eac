# Each target sets up what it needs, under .venv/ and .tools/. ARGS is passed on: make test ARGS=tests/mail
PYTHON ?= python3
# Two a core, because the tests with real processes mostly wait.
WORKERS ?= $(shell $(PYTHON) -c "import os; print(min(8, 2 * (os.cpu_count() or 2)))")
BIN := .venv/bin
PIP := $(BIN)/python -m pip --quiet --disable-pip-version-check
COMPILE := .tools/uv/bin/uv pip compile pyproject.toml --quiet --universal --python-version 3.11 \
	--generate-hashes --no-header --no-annotate
# Tests that start Morrow's own processes, Dovecot or a browser, or that crash it at every step.
WHOLE := tests/stack tests/proofs tests/inboxes tests/mailboxes tests/web/test_browser.py \
	tests/packaging/test_compose_services.py tests/docs/test_make_run.py
export PATH := $(PATH):$(CURDIR)/.tools/bin

.NOTPARALLEL:
.PHONY: help demo run test test-real test-slow check chaos replay bench eval eval-proof image pins redis code-libraries

help:
	@echo "make demo     see Morrow work, with no account or key"
	@echo "make run      set up your own Morrow and start it"
	@echo "make test     run the tests"
	@echo "make test-real  run the slower tests, on real workers, Radicale, Dovecot and Chromium"
	@echo "make test-slow  run the tests on Synapse, llama.cpp and Ollama, which it downloads, and on two hosts"
	@echo "make check    lint, format, types and import rules"
	@echo "make chaos    kill things at random and count what was lost or repeated"
	@echo "make replay   replay many days on a fast clock"
	@echo "make bench    measure speed and memory"
	@echo "make eval     grade a real model on whole jobs (it costs money; make eval-proof tests the graders)"
	@echo "make image    build and try the image with no Docker engine (root, Debian)"
	@echo "make pins     remake requirements/ from pyproject.toml (ARGS=--upgrade for newer releases)"

demo: .venv/.run
	@$(BIN)/morrow demo $(ARGS)

run: .venv/.run redis code-libraries
	@$(BIN)/morrow await-init --check && exec $(BIN)/morrow up || exec $(BIN)/morrow init --start $(ARGS)

test: .venv/.dev redis
	@sh scripts/test-extras.sh
	PYTHONDONTWRITEBYTECODE= $(BIN)/pytest -n $(WORKERS) --dist worksteal -ra \
		$(addprefix --ignore ,tests/real tests/slow $(WHOLE)) $(ARGS)

test-real: .venv/.dev redis
	@STRICT=1 sh scripts/test-extras.sh imap_server
	@sh scripts/test-extras.sh
	$(if $(ARGS),,PYTHONDONTWRITEBYTECODE= $(BIN)/pytest -n $(WORKERS) --dist worksteal -ra $(WHOLE))
	PYTHONDONTWRITEBYTECODE= $(BIN)/pytest -n 2 --dist loadfile -ra $(or $(ARGS),tests/real)

# Only what the chosen tests need is set up: make test-slow ARGS=tests/slow/test_matrix.py
SLOW := $(if $(findstring test_matrix,$(ARGS)),synapse) $(if $(findstring test_local_models,$(ARGS)),local-model) \
	$(if $(findstring test_two_hosts,$(ARGS)),two-hosts)
test-slow: .venv/.dev redis
	@for each in $(or $(strip $(SLOW)),synapse local-model two-hosts); do sh scripts/$$each.sh || exit; done
	PYTHONDONTWRITEBYTECODE= $(BIN)/pytest -ra $(if $(findstring tests/,$(ARGS)),,tests/slow) $(ARGS)

check: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

chaos replay bench eval: .venv/.dev redis
	$(BIN)/python -m benchmarks.$@ $(ARGS)

eval-proof: .venv/.dev redis
	@STRICT=1 sh scripts/test-extras.sh imap_server
	$(BIN)/python -m benchmarks.eval.proof $(ARGS)

image:
	sh scripts/image.sh

pins: .tools/uv/bin/uv
	$(COMPILE) --extra meaning --extra dev -o requirements/dev.txt $(ARGS)
	$(COMPILE) --extra meaning -c requirements/dev.txt -o requirements/image.txt
	echo uv | $(subst pyproject.toml,-,$(COMPILE)) -o requirements/uv.txt $(ARGS)
	$(subst pyproject.toml,requirements/code.in,$(COMPILE)) -o requirements/code.txt $(ARGS)

# In the background, so that the first answer does not wait. Morrow finds them when they have arrived.
code-libraries: .venv/.run
	@nice sh scripts/code-libraries.sh $(BIN)/python </dev/null >.venv/code-libraries.log 2>&1 &

redis:
	@sh scripts/redis.sh

.venv/.made:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo "Morrow needs Python 3.11 or later. Name one: make $(MAKECMDGOALS) PYTHON=python3.12" >&2; exit 1; }
	@$(PYTHON) -m venv .venv
	@touch $@

.venv/.run: .venv/.made requirements/image.txt pyproject.toml
	@echo "Installing Morrow into .venv (only the first time)..."
	@$(PIP) install --no-compile --require-hashes --no-deps -r requirements/image.txt
	@# On every core, where pip would use one. What is left out is compiled when it is first imported.
	@$(BIN)/python -m compileall -qq -j0 -x '/site-packages/.*/tests?/' .venv/lib || true
	@$(PIP) install --no-deps --editable .
	@touch $@

.venv/.dev: .venv/.run requirements/dev.txt
	@echo "Installing the development tools into .venv..."
	@$(PIP) install --require-hashes --no-deps -r requirements/dev.txt
	@touch $@

.tools/uv/bin/uv:
	$(PYTHON) -m venv .tools/uv
	.tools/uv/bin/pip install --quiet uv
