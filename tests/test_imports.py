"""The layers of docs/architecture.md, and what an import loads."""

import ast
import importlib
import inspect
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
# From the top down. A module may import its own layer and those below.
LAYERS = {
    "patternsearch": [
        "cluster plot",
        "__init__ optimize run solver",
        "evaluation",
        "engine",
        "methods",
        "poll step search",
        "problem",
        "part merit epochs reachable_faces state",
        "archive outputs losses last_poll status history evaluations",
        "least_distance regression matrices vectors",
        "compiled",
    ],
    "conicsep": [
        "__init__ classifiers plot",
        "fitting coverage",
        "solving",
        "backends",
        "criteria",
        "frame errors ellipsoid",
        "packing linalg kernels validation blas compiling",
    ],
}
PUBLIC_MODULES = [
    *(f"patternsearch{name}" for name in ("", ".poll", ".step", ".search", ".plot", ".cluster")),
    "conicsep",
    "conicsep.plot",
]


def imports(path):
    """Yield the dotted names that a file imports, within its functions too."""
    parent = ".".join(path.relative_to(ROOT).parent.parts)
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), parent)
            yield from (f"{module}.{alias.name}" for alias in node.names)


def public_objects(module_name):
    module = importlib.import_module(module_name)
    return {name: getattr(module, name) for name in module.__all__}


@pytest.mark.parametrize("package", LAYERS)
def test_imports_run_one_way(package):
    depth = {name: i for i, layer in enumerate(LAYERS[package]) for name in layer.split()}
    for path in (ROOT / package).rglob("*.py"):
        own = path.relative_to(ROOT / package).with_suffix("").parts[0]
        assert own in depth, f"{own} belongs to no layer"
        for name in imports(path):
            top, second, *_ = f"{name}.".split(".")
            if top in LAYERS:
                assert top == package, f"{path} imports the other package"
                assert depth.get(second, depth["__init__"]) >= depth[own], f"{path} imports {name}"


@pytest.mark.parametrize(
    ("package", "unwanted"),
    [("patternsearch", "sklearn matplotlib dask"), ("conicsep", "matplotlib mosek cvxpy")],
)
def test_an_import_loads_nothing_optional(package, unwanted):
    script = f"import sys, {package}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True).split()
    assert package in loaded
    assert not set(unwanted.split()) & set(loaded)


@pytest.mark.parametrize("module", PUBLIC_MODULES)
def test_public_names_have_docstrings(module):
    for name, value in public_objects(module).items():
        assert value.__doc__, name
        for member, method in vars(value).items() if inspect.isclass(value) else ():
            is_code = callable(method) or isinstance(method, property | classmethod)
            if is_code and not member.startswith("_"):
                assert inspect.getdoc(getattr(value, member)), f"{name}.{member}"


@pytest.mark.parametrize("module", PUBLIC_MODULES)
def test_the_reference_lists_every_public_name(module):
    reference = (ROOT / "docs/reference.md").read_text(encoding="utf-8")
    for name in public_objects(module):
        assert f"`{name}`" in reference or f"`{name}(" in reference, name
