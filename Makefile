PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: install demo headline docs test test-lowest test-hub test-cluster lint
install: $(INSTALLED)

.venv/pyvenv.cfg: .python-version
	$(PYTHON) -m venv --clear .venv

$(INSTALLED): .venv/pyvenv.cfg pyproject.toml constraints.txt
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[cluster,dev]'
	touch $@

DEMO := runs/demo-$(shell date +%Y%m%d-%H%M%S)
demo: $(INSTALLED)
	$(BIN)/qa-train --recipe tiny --data demo --epochs 0.25 --set batch_size=16 --out $(DEMO)-alone
	$(BIN)/python search/run.py --space docs/demo.yaml --data demo --trials 12 --out $(DEMO)
	$(BIN)/python ensemble/select.py $(DEMO)

# TRACK is scratch or pretrained, and DATA may be `--data DIR --vectors FILE`.
# The same command goes on after an interruption.
TRACK := scratch
TIME := 150m
HEADLINE := runs/$(TRACK)
RESULTS := benchmarks/results/$(TRACK)
SPACE := $(if $(filter pretrained,$(TRACK)),pretrained,leaderboard)
headline: $(INSTALLED)
	$(BIN)/python search/run.py --space $(SPACE) --time $(TIME) --out $(HEADLINE) $(DATA)
	$(BIN)/python ensemble/select.py $(HEADLINE)
	$(BIN)/python -m benchmarks.headline $(HEADLINE) $(RESULTS)

docs: $(INSTALLED)
	$(BIN)/python docs/generate.py

test: $(INSTALLED)
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile

# The oldest releases that pyproject.toml allows. ON_LOWEST=tests runs every test on them.
.lowest/installed: .python-version pyproject.toml
	$(PYTHON) -m venv --clear .lowest
	sed -n '/^dependencies/,/^dev/p' pyproject.toml | grep -oE '[A-Za-z0-9._]+>=[0-9.]+' \
		| sed 's/>/=/' > .lowest/pins.txt
	.lowest/bin/pip install --quiet --constraint .lowest/pins.txt --editable '.[cluster,dev]'
	touch $@

ON_LOWEST := tests/test_wheel.py tests/ensemble/answering/test_export.py tests/qa_models/data \
	tests/qa_models/files tests/search/ablation/test_intervals.py tests/search/report \
	tests/search/spaces/test_definition.py tests/search/storage
test-lowest: .lowest/installed
	.lowest/bin/python -m pytest --numprocesses 2 --dist loadfile $(ON_LOWEST)

test-hub: $(INSTALLED)
	$(BIN)/python -m pytest tests/real_model/test_hub.py

test-cluster: $(INSTALLED)
	tests/cluster/install.sh
	$(BIN)/python -m pytest --exitfirst tests/cluster/test_*.py

lint: $(INSTALLED)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
