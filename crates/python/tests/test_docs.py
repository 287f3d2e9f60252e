"""Everything public has a docstring, and every example runs."""

import ast
import doctest
import importlib
import inspect
import itertools
import pkgutil

import graph_sampling
import pytest
from common import run_manual
from graph_sampling import ops

MODULES = [it.name for it in pkgutil.walk_packages(graph_sampling.__path__, "graph_sampling.")]
CORE = [name for name in MODULES if name.split(".")[1].startswith(("_", "ops"))]
PUBLIC = [getattr(module, name) for module in (graph_sampling, ops) for name in module.__all__]


@pytest.mark.parametrize("name", ["graph_sampling", *CORE])
def test_examples_in_docstrings(name):
    assert doctest.testmod(importlib.import_module(name)).failed == 0


@pytest.mark.parametrize("page", ["python.md", "loader.md"])
def test_examples_in_the_manual(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_manual(f"guides/{page}")


@pytest.mark.parametrize("item", [it for it in PUBLIC if callable(it)], ids=lambda it: it.__name__)
def test_it_is_documented(item):
    for part in getattr(item, "__mro__", [item, object])[:-1]:
        (definition,) = ast.parse(inspect.getsource(part)).body
        assert ast.get_docstring(definition)
        for member, following in itertools.pairwise([*definition.body, None]):
            if isinstance(member, ast.FunctionDef) and not member.name.startswith("_"):
                assert ast.get_docstring(member), member.name
            elif isinstance(member, ast.AnnAssign) and inspect.isclass(part):
                assert member.target.id.startswith("_") or isinstance(following, ast.Expr)
