PYTHON ?= python3
VENV ?= .venv

# Operators run from their source with a C++ compiler. Where there is none, the extra `compiler` brings one.
COMPILER := $(shell command -v "$$CXX" || command -v g++ || command -v clang++)
EXTRAS := test $(if $(COMPILER),,compiler)

.PHONY: demo test

demo: $(VENV)/.installed
	$(VENV)/bin/tiletune compare --op examples/squared_relu --shape 16,4096 --dtype float16 --platform Ascend910B2 \
		--db $(VENV)/demo.db
	$(VENV)/bin/tiletune compare examples/workload.jsonl --db $(VENV)/demo.db

test: $(VENV)/.installed
	$(VENV)/bin/python -m pytest -q -n auto --dist loadscope

$(VENV)/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/python -m pip install --quiet --disable-pip-version-check -c constraints.txt $(EXTRAS:%=-e '.[%]')
	touch $@
