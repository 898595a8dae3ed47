PYTHON ?= python3

.PHONY: demo test lint

demo: .venv-demo/installed
	.venv-demo/bin/evomed demo

test: .venv/installed
	.venv/bin/python -m pytest -n auto

lint: .venv/installed
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy

.venv-demo/installed: pyproject.toml
	$(PYTHON) -m venv .venv-demo
	.venv-demo/bin/python -m pip install --quiet --editable .
	touch $@

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	.venv/bin/python -m pip install --quiet --editable ".[test,lint]"
	.venv/bin/python -m pip install --quiet --no-deps --editable examples/evomed-example
	touch $@
