PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: run test test-slow check

# The sweep trains on every core, and then train finds each run finished and prints its scorecard.
run: .venv/train.stamp
	$(BIN)/handzoo sweep hit_me hit_me_one_hit chopsticks --learner ppo --seeds 1
	$(BIN)/handzoo train chopsticks hit_me_one_hit hit_me --learner ppo --resume

test: .venv/dev.stamp
	$(BIN)/pytest --numprocesses 2

test-slow: .venv/dev.stamp
	$(BIN)/pytest --numprocesses 2 -m slow

check: .venv/dev.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/train.stamp: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable ".[train]"
	touch $@

.venv/dev.stamp: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable ".[train,render,ray,onnx,openspiel,text,jax,dev]"
	touch $@
