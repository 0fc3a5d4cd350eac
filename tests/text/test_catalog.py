import re
import string
import tomllib
from pathlib import Path

import pytest

from agent.text.catalog import LOCALES, Reason, reason, translate, verbatim

ROOT = Path(__file__).parents[2]


def entries(language):
    return {
        f"{file.stem}.{key}": entry
        for file in (LOCALES / language).glob("*.toml")
        for key, entry in tomllib.loads(file.read_text(encoding="utf-8")).items()
    }


def placeholders(entry):
    templates = [entry] if isinstance(entry, str) else entry.values()
    return {name for each in templates for _, name, _, _ in string.Formatter().parse(each) if name}


@pytest.fixture(scope="module")
def source():
    return "\n".join(file.read_text() for kind in ("py", "html") for file in (ROOT / "agent").rglob(f"*.{kind}"))


def test_both_languages_have_the_same_codes_with_the_same_values():
    english, chinese = ({code: placeholders(entry) for code, entry in entries(each).items()} for each in ("en", "zh"))
    assert english == chinese


def test_every_code_that_the_source_names_exists(source):
    named = re.findall(r"""\b(?:translate|reason|t)\(\s*["']([a-z_]+\.[\w-]+)(?<!_)["']""", source)  # not a prefix
    assert named
    assert set(named) - entries("en").keys() == set()


def test_every_entry_is_used(source):
    prefixes = tuple(re.findall(r"""["']([a-z_]+\.\w+_)(?:\{|["'] ?~)""", source))  # as in f"page.state_{state}"
    literals = set(re.findall(r"""["']([a-z_]+\.[\w-]+)["']""", source))
    assert [code for code in entries("en") if code not in literals and not code.startswith(prefixes)] == []


def test_a_stored_reason_keeps_its_nested_reason_and_its_text_stays_text():
    stored = reason("common.verbatim", text=verbatim("{text} 12")).model_dump_json()
    assert translate("zh", Reason.model_validate_json(stored)) == "{text} 12"
