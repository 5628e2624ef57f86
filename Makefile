PYTHON ?= python3
VENV ?= .venv

.PHONY: demo test

demo: $(VENV)/.installed
	$(VENV)/bin/tiletune compare examples/workload.jsonl --db $(VENV)/demo.db

test: $(VENV)/.installed
	$(VENV)/bin/python -m pytest -q -n auto --dist loadscope

$(VENV)/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/python -m pip install --quiet --disable-pip-version-check -c constraints.txt -e '.[test]'
	touch $@
