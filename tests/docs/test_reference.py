"""The manual says what the code does."""

import re
import shlex
import tomllib
from pathlib import Path
from typing import get_args

import pytest
import typer
from pydantic import BaseModel, TypeAdapter

from agent.cli.main import app
from agent.core.home import setting_names
from agent.core.settings import Settings

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
REFERENCE = (ROOT / "docs/reference.md").read_text()
DEFAULTS = dict(re.findall(r"^\| `([\w.]+)` \| (.+?) \|", REFERENCE.partition("## Settings")[2], re.MULTILINE))


def commands(command=None, name="morrow"):
    command = command or typer.main.get_command(app)
    children = getattr(command, "commands", {})
    found = {name: command} if not children or command.invoke_without_command else {}
    for child, each in children.items():
        found |= {} if each.hidden else commands(each, f"{name} {child}")
    return found


def test_the_reference_names_every_command_and_no_other():
    rows = "".join(re.findall(r"^\| (`morrow .*?) \|", REFERENCE, re.MULTILINE))
    assert set(re.findall("`(.*?)`", rows)) == set(commands())


def test_every_command_and_option_has_help():
    for name, command in commands().items():
        assert command.help, name
        assert all(each.help or each.hidden for each in command.params), name


def test_the_reference_names_every_setting_and_no_other():
    assert sorted(DEFAULTS) == sorted(setting_names())


def test_the_defaults_in_the_reference_are_the_real_ones():
    for key, stated in DEFAULTS.items():
        if stated[0] == "`":
            section, name = section_of(key)
            field = section.model_fields[name]
            read = TypeAdapter(field.rebuild_annotation()).validate_python
            default = field.get_default(call_default_factory=True)
            written = tomllib.loads(f"value = {stated[1:-1]}")["value"]
            assert written == default or read(written) in (default, *[read(default)] * isinstance(default, str)), key


def section_of(key):
    """The model that holds a setting, and the field's name."""
    *path, name = [part for part in key.split(".") if part != "NAME"]
    section = Settings
    for part in path:
        kind = section.model_fields[part].annotation
        section = next(
            each for each in (kind, *get_args(kind)) if isinstance(each, type) and issubclass(each, BaseModel)
        )
    return section, name


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_flag_target_and_link_on_a_page_exists(page):
    text, known = page.read_text(), commands()
    for line in re.findall(r"(?:^|`|--rm (?:-T )?)(morrow [a-z][^`#\n\\]*)", text, re.MULTILINE):
        words = shlex.split(line.partition(" -- ")[0])  # what follows -- is another program's
        names = [name for name in known if name.startswith(" ".join(words[:2]))]
        assert names, line
        flags = {flag for name in names for each in known[name].params for flag in (*each.opts, *each.secondary_opts)}
        assert {word for word in words if word.startswith("--")} <= flags | {"--help"}, line
    targets = re.search(r"\.PHONY: (.*)", (ROOT / "Makefile").read_text())[1].split()
    assert set(re.findall(r"(?:^|`)make (\w+)", text, re.MULTILINE)) <= set(targets)
    for link in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (page.parent / link).exists(), link
