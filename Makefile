PYTHON ?= python3
SUITE ?= core/text core/hard capacity gate/text starter
SOURCES ?=
OUT ?= out
SET ?= $(if $(filter command line,$(origin SUITE)),$(SUITE),$(OUT))
FLAGS ?=
PYTEST_FLAGS ?= -n auto --maxprocesses 4
SKIP_REPEATS ?=

BIN := .venv/bin
# The heavy tests get their own environment, since transformers holds `tokenizers` below 1.0.
ALL := .venv-all/bin
# The locks are constraints: they fix each version, and the extras choose what gets installed.
INSTALL := $(BIN)/python -m pip install --quiet --constraint locks/venv.txt
INSTALL_ALL := $(ALL)/python -m pip install --quiet --constraint locks/venv-all.txt
RESOLVE := .venv-lock/bin/uv pip compile pyproject.toml --quiet --universal --python-version 3.11 \
	--python .venv-lock/bin/python --annotation-style line --custom-compile-command "make lock"
# Quick tests whose result can differ in .venv-all, with its older `tokenizers` and its further packages.
IN_BOTH := tests/media/text

.PHONY: help results fairness fairness-media prove-gate bench build-all publish freeze check-manifests hub-round-trip test test-open test-all lint lock

help: ## List these targets
	@sed -n 's/^\([a-z-]*\):.*## \(.*\)/make \1|\2/p' Makefile | awk -F'|' '{printf "%-22s%s\n", $$1, $$2}'

build-all: .venv/.installed ## Build and verify core-text, core-hard, gate-text, and the suites capacity and starter; or SUITE=open SOURCES="name=path ..." OUT=out
	@$(BIN)/hayrick build $(SUITE) --out "$(OUT)" $(addprefix --source ,$(SOURCES)) $(FLAGS)

publish: .venv/.installed ## Publish the sets in out/, or SET=core: REPO=owner/name FLAGS=--dry-run
	@test -n "$(REPO)" || { echo "usage: make publish REPO=owner/name [SET=core]" >&2; exit 2; }
	@$(BIN)/hayrick publish "$(SET)" --repo "$(REPO)" $(addprefix --source ,$(SOURCES)) $(FLAGS)

check-manifests: .venv/.installed ## Rebuild a suite and compare it with manifests/sets; FLAGS=--record adds new sets
	@$(BIN)/python tools/check_manifests.py $(SUITE) $(addprefix --source ,$(SOURCES)) $(FLAGS)

freeze: .venv/.installed ## With internet access: fetch the sources of core-video and core-audio, and record them in manifests/
	@$(BIN)/python tools/freeze.py $(FLAGS)

results: .venv/.installed ## Rescore the predictions in results/ into its table, and the README's table and picture
	@$(BIN)/python tools/rescore_results.py

hub-round-trip: .venv/.installed ## Publish, download and score a tiny private set on the real Hub: REPO=owner/scratch
	@$(BIN)/python tools/hub_round_trip.py $(REPO)

test: .venv/.with-test ## Run the quick tests
	$(BIN)/pytest $(PYTEST_FLAGS) -m "not heavy"

test-open: .venv/.with-test ## Install the wheel with the newest releases, not the locked ones, and test it
	$(BIN)/pytest -m open_ranges tests/test_installed.py

test-all: .venv-all/.installed ## Run every test; needs tesseract and Chromium, and installs torch
ifeq ($(SKIP_REPEATS),1) # leave out what `make test` and `make test-open` have shown
	$(ALL)/pytest $(PYTEST_FLAGS) $(IN_BOTH)
	$(ALL)/pytest $(PYTEST_FLAGS) -m "heavy and not open_ranges" $(addprefix --ignore=,$(IN_BOTH))
else
	$(ALL)/pytest $(PYTEST_FLAGS)
endif

bench: .venv/.installed ## Measure speed and memory against their targets
	$(BIN)/python benchmarks/run.py $(FLAGS)

FAIRNESS_VENV := $(if $(filter --core-only,$(FLAGS)),.venv,.venv-all)
fairness: $(FAIRNESS_VENV)/.installed ## Run solvers and baselines on every task; needs tesseract and torch, unless FLAGS=--core-only
	$(FAIRNESS_VENV)/bin/python tools/check_fairness.py tasks $(FLAGS)

fairness-media: build-all .venv-all/.installed ## Read and hear the demonstrations' scenes and capacity's ledgers; SPEECH=PATH adds audio's shortcuts
	$(ALL)/python tools/check_fairness.py media "$(OUT)/scenes-footage-1.0.0" --predictions "$(OUT)/.ocr.jsonl"
	$(ALL)/python tools/check_fairness.py media "$(OUT)/scenes-speech-1.0.0" --max-length 10min --predictions "$(OUT)/.asr.jsonl" $(addprefix --shortcuts ,$(SPEECH))
	$(ALL)/python tools/check_fairness.py halves
	$(ALL)/python tools/check_fairness.py ceilings --work "$(OUT)/.ceilings"

prove-gate: .venv-all/.installed ## Damage real engines, and check the gate's verdicts; needs llama-server, and an hour of CPU
	$(INSTALL_ALL) gguf==0.19.0
	$(ALL)/python tools/prove_gate.py $(FLAGS)

lint: .venv/.with-lint ## Run ruff, mypy and the import rules
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

lock: .venv-lock/.installed ## Bring locks/ in line with pyproject.toml; FLAGS=--upgrade takes the newest releases
	$(RESOLVE) --extra run --extra test --extra lint --output-file locks/venv.txt $(FLAGS)
	$(RESOLVE) --extra test-all --output-file locks/venv-all.txt $(FLAGS)

.venv/.installed: pyproject.toml locks/venv.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Hayrick needs Python 3.11 or later: try make PYTHON=python3.11")'
	@echo "Installing Hayrick into .venv: this takes a minute or two, once." >&2
	@test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	@$(INSTALL) --editable ".[run,video,audio,documents,datasets,webdataset]"
	@touch $@

.venv/.with-%: .venv/.installed
	$(INSTALL) --editable ".[$*]"
	@touch $@

.venv-all/.installed: pyproject.toml locks/venv-all.txt
	test -x $(ALL)/pip || $(PYTHON) -m venv .venv-all
	$(INSTALL_ALL) --editable ".[test-all]"
	@touch $@

# uv resolves for every platform and Python at once, which pip cannot. Nothing else needs it.
.venv-lock/.installed:
	$(PYTHON) -m venv .venv-lock
	.venv-lock/bin/python -m pip install --quiet "uv>=0.13,<0.14"
	@touch $@
