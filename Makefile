PYTHON ?= python3
export ORT_DISABLE_TELEMETRY = 1
# hnswlib is compiled on install, and would otherwise run only on this machine's processor.
export HNSWLIB_NO_NATIVE = 1
# llama.cpp is compiled on install too, and the bindings need none of its tools' common library.
export CMAKE_ARGS += -DCMAKE_PROJECT_llama.cpp_INCLUDE=$(CURDIR)/.ci/llama.cmake

.PHONY: demo test test-slow test-training lint

demo: .venv/bin/geosdk
	.venv/bin/geosdk ask "Which neighbour of this country has the most people?" --photo examples/summer-palace.jpg

test: .venv/installed
	.venv/bin/pytest --numprocesses 2 --dist loadfile --ignore=tests/slow --ignore=tests/training

test-slow: .venv/installed
	.venv/bin/pytest tests/slow

test-training: .venv-export/installed
	.venv-export/bin/pytest tests/training

lint: .venv-export/installed
	.venv-export/bin/ruff check .
	.venv-export/bin/ruff format --check .
	.venv-export/bin/mypy
	.venv-export/bin/lint-imports

# The demo needs only the base install, and so no compiler.
.venv/bin/geosdk: pyproject.toml
	$(PYTHON) -m venv .venv
	.venv/bin/pip install --quiet --editable .
	touch $@

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	.venv/bin/pip install --quiet --editable ".[dev]"
	touch $@

# PyTorch and llama.cpp have an environment of their own, so that `make test` shows that the SDK runs without them.
.venv-export/installed: pyproject.toml
	$(PYTHON) -m venv .venv-export
	.venv-export/bin/pip install --quiet --no-compile --editable ".[dev,export,llm,metrics,ray,world]" \
		"torch==2.14.1" "torchvision==0.29.1"
	touch $@
