PYTHON ?= python3

.PHONY: demo test lint docs installs

demo: .venv-demo/installed
	.venv-demo/bin/evomed demo

test: .venv/installed
	.venv/bin/python -m pytest -n auto

lint: .venv/installed
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy

docs: .venv/installed
	.venv/bin/python docs/generate.py
	.venv/bin/zensical build --clean --strict

installs: .venv/installed
	PATH="$$PATH:$(CURDIR)/.venv/bin" .ci/installs $(CHECKS)

.venv-demo/installed: pyproject.toml
	$(PYTHON) -m venv .venv-demo
	.venv-demo/bin/python -m pip install --quiet --editable .
	touch $@

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	.venv/bin/python -m pip install --quiet --editable ".[test,lint,docs]"
	.venv/bin/python -m pip install --quiet --no-deps --editable examples/evomed-example
	touch $@
