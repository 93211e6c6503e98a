BIN := .venv/bin
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: demo up down test test-cluster test-containers test-versions test-lowest test-newest
.PHONY: lint lint-manifests bench

demo: .venv/has-heic,plots
	@sh scripts/get.sh redis || true
	@$(BIN)/python scripts/demo.py

up:
	@sh scripts/up.sh

down:
	docker compose -f docker/compose.yaml down
	@echo "The catalog and the keys are kept for the next \`make up\`."

test: .venv/has-dev node_modules
	@sh scripts/get.sh redis
	@sh scripts/get.sh chromium || true
	@sh scripts/get.sh firefox || true
	@sh scripts/get.sh webkit || true
	$(BIN)/python -m pytest

test-cluster: .venv/has-dev
	@sh scripts/get.sh redis postgres pgbouncer old_sqlite haproxy compose kustomize
	@sh scripts/get.sh redis_6 || true
	@sh scripts/get.sh kubernetes || true
	$(BIN)/python -m pytest -m cluster

test-containers: .venv/has-dev
	$$(docker info >/dev/null 2>&1 || echo sh scripts/guest.sh) \
	    python -m pytest -v -m containers tests/deployment/test_docker.py $(TESTS)

# To run only some of the tests: make test-versions TESTS='tests/cli -k add'
test-versions: test-lowest test-newest

test-lowest: .venv/has-dev node_modules
	@sh scripts/get.sh redis
	sh scripts/versions.sh 3.14 lowest-direct $(TESTS)

test-newest: .venv/has-dev node_modules
	@sh scripts/get.sh redis
	sh scripts/versions.sh 3.15 highest $(TESTS)

lint: .venv/has-dev node_modules
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	npm run --silent lint

lint-manifests: .venv/has-dev
	@sh scripts/get.sh compose kustomize
	$(BIN)/hadolint docker/Dockerfile
	docker-compose -f docker/compose.yaml --profile cli config --quiet
	kustomize build docker/kubernetes --output .venv/kubernetes.yaml
	$(BIN)/kubernetes-validate --strict --quiet -k 1.30 .venv/kubernetes.yaml
	$(BIN)/kubernetes-validate --strict --quiet .venv/kubernetes.yaml

bench: .venv/has-bench node_modules
	@sh scripts/get.sh redis chromium
	$(BIN)/python -m benchmarks

node_modules: package-lock.json | $(BIN)/pip
	@sh scripts/get.sh node
	@echo "Installing the JavaScript tools into node_modules ..."
	@npm ci --silent --no-audit --no-fund
	@touch $@

$(BIN)/pip:
	@sh scripts/get.sh venv

.venv/has-%: pyproject.toml | $(BIN)/pip
	@echo "Installing bestfirst[$*] into .venv ..."
	@$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[$*]'
	@touch $@
