import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


def declared(*extras):
    lines = PROJECT["dependencies"] + [line for extra in extras for line in PROJECT["optional-dependencies"][extra]]
    return {canonicalize_name(requirement.name): requirement for requirement in map(Requirement, lines)}


def pins(name):
    text = (ROOT / "requirements" / name).read_text()
    assert "://" not in text
    return set(re.findall(r"^([\w.-]+)==(\S+)", text, re.MULTILINE))


def imported_modules():
    modules = set()
    for file in (*(ROOT / "agent").rglob("*.py"), *(ROOT / "workers").rglob("*.py")):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                modules.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                modules.add(node.module)
    own = {"agent", "workers", "beat_schedule"}
    return {module.partition(".")[0] for module in modules} - sys.stdlib_module_names - own


@pytest.mark.parametrize(("name", "extras"), [("image.txt", ["meaning"]), ("dev.txt", ["meaning", "dev"])])
def test_the_pins_satisfy_pyproject(name, extras):
    pinned = pins(name)
    unmet = [
        str(requirement)
        for package, requirement in declared(*extras).items()
        if not any(each == package and version in requirement.specifier for each, version in pinned)
    ]
    assert unmet == [], "run `make pins`"


def test_the_image_gets_the_versions_that_are_tested():
    assert pins("image.txt") <= pins("dev.txt")


def test_the_declared_dependencies_are_the_ones_that_the_source_imports():
    providers = packages_distributions()
    providers["google"] = ["google-auth"]  # a namespace that several packages share
    used = {canonicalize_name(name) for module in imported_modules() for name in providers.get(module, [module])}
    assert used - declared("meaning").keys() == {"pydantic-core"}  # pydantic fixes its version
    assert declared("meaning").keys() - used == {"billiard", "flower", "tzdata"}  # loaded by name, run, and data
