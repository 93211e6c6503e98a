BIN := .venv/bin
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: demo test lint bench

demo: .venv/has-heic
	@sh scripts/get.sh redis || true
	@$(BIN)/python scripts/demo.py

test: .venv/has-dev
	@sh scripts/get.sh redis
	@sh scripts/get.sh chromium || true
	$(BIN)/python -m pytest

lint: .venv/has-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/has-bench
	@sh scripts/get.sh redis
	$(BIN)/python -m benchmarks

$(BIN)/pip:
	@sh scripts/get.sh venv

.venv/has-%: pyproject.toml | $(BIN)/pip
	@echo "Installing bestfirst[$*] into .venv ..."
	@$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[$*]'
	@touch $@
