import os
from datetime import time, timedelta

import pytest

from agent.core.errors import InputError
from agent.core.home import LARGEST_FILE, load_settings, setting_names

BASE = '[owner]\nemails = ["ann@example.com"]\n[google]\ncalendar_id = "c"\n'
CLEAN = BASE + '# 注释\n[plan]\nat = "09:00"\n'
SECRET = "hunter2-very-secret"


@pytest.fixture
def load(tmp_path, monkeypatch):
    def load(toml=BASE, env="", **variables):
        for name, content in (("morrow.toml", toml), (".env", env)):
            (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        return load_settings(tmp_path)

    return load


def complaint(load, *arguments, **variables):
    with pytest.raises(InputError) as raised:
        load(*arguments, **variables)
    assert SECRET not in str(raised.value)
    return str(raised.value)


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "  \n\n").rstrip(),
        CLEAN.replace('["ann@example.com"]', '" Ann@Example.COM "'),
        CLEAN.replace("09:00", "9:00"),
        CLEAN.replace("09:00", "9：00"),
        CLEAN.replace('"09:00"', "09:00:00"),
        CLEAN.replace("[owner]\nemails", "[Owner]\nEmails"),
        CLEAN.replace("[google]", 'timezone = "asia/shanghai"\nlanguage = "English"\n[google]'),
        CLEAN + 'window = "2:00 – 20:59"',
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(load, saved):
    assert load(saved) == load(CLEAN)
    assert load(saved).plan.at == time(9)


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        (CLEAN.encode("utf-16"), "save it again as UTF-8"),
        (BASE.encode("utf-16-le"), "save it again as UTF-8"),
        (CLEAN.encode("gbk"), "save it again as UTF-8"),
        (BASE + f"[web]\ntoken = “{SECRET}”\n", "curly quotes"),
        (BASE + f'[web]\ntoken = "{SECRET}”\n', "curly quotes"),
        (BASE + f"[web]\ntoken = {SECRET}\n", "in double quotes"),
        (BASE + "[plan]\nat = 9:00\n", 'line 6, column 7). Put text and times in double quotes, as in at = "9:00"'),
        (BASE + '[plan]\nat = "9pm"\n', "plan.at: '9pm' is not a time of day"),
        (BASE + '[plan]\nwindow = ["2:00", "20:59"]\n', '"02:00-20:59"'),
        (BASE + "[plan]\nenabled = False\n", "true or false"),
        (BASE + '[plan]\nat: "9:00"\n', "equals sign"),
        (BASE + '[mail]\ntrusted = ["a@b.c"，"d@e.f"]\n', "wide ones"),
        (BASE + '[commands]\ncopy = "C:\\Users\\ann\\copy.bat"\n', "single quotes"),
        (BASE + '[mcp.x]\ncommand = ["C:\\new\\tool"]\n', "mcp.x.command.0: put a Windows path in single quotes"),
        (BASE + '[owner]\nlanguage = "zh"\n', "only once"),
        (BASE + '[Owner]\nlanguage = "zh"\n', "owner is there twice"),
        (BASE + "[budget]\ndaily_ud = 2\n", "budget.daily_ud is not a setting. Did you mean budget.daily_usd?"),
        (BASE + "[budgets]\ndaily_usd = 2\n", "Did you mean budget?"),
        (BASE + 'timezone = "UTC"\n', "Did you mean owner.timezone?"),
        (BASE + f'[model]\napi_key = "{SECRET}"\n', "ANTHROPIC_API_KEY"),
        (BASE + "[loop]\nlate = 30\n", "45s, 30m, 2h or 3d"),
        (BASE + "[budget]\ndaily_usd = nan\n", "budget.daily_usd"),
        (BASE + f'[heartbeat]\nurl = "example.com/{SECRET}"\n', "must start with http://"),
        (BASE + f'[redis]\nurl = "redis://:{SECRET}/x@localhost"\n', "%2F"),
        (BASE + f'[web]\ntoken = ["{SECRET}"]\n', "web.token"),
        (f'heartbeat = "https://example.com/{SECRET}"\n' + BASE, "write [heartbeat]"),
        (BASE.replace("[google]", 'timezone = "Beijing"\n[google]'), "such as Asia/Shanghai"),
        (BASE.replace("ann@", "ann "), "not a mail address"),
        ('[google]\ncalendar_id = "c"', "owner.emails is required"),
        ("a = " + "[" * 5000, "nested too deeply"),
        ("a." * 500 + "a = 1", "nested too deeply"),
        ("a = " + "9" * 5000, "not valid TOML"),
        ("#" * (LARGEST_FILE + 1), "larger than the limit"),
    ],
    ids=lambda value: repr(value)[-30:],
)
def test_a_file_that_cannot_be_read_is_named_with_the_cause(load, saved, cause):
    said = complaint(load, saved)
    assert "morrow.toml" in said
    assert cause in said


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeffANTHROPIC_API_KEY=k$ey\r\n",
        "# mine\n\nexport ANTHROPIC_API_KEY = 'k$ey'  # note",
        'anthropic_api_key="k$ey"\n',
    ],
)
def test_an_env_file_as_people_save_it_reads_like_a_clean_one(load, saved):
    assert load(env=saved).api_key == "k$ey"


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        (f"ANTHROPIC_API_KEY={SECRET}".encode("utf-16"), "UTF-8"),
        (f"ANTHROPIC_API_KEY={SECRET}".encode("utf-16-le"), "UTF-8"),
        (f"A=1\n\nANTHROPIC_API_KEY=“{SECRET}”", "line 3: take away the curly quotes"),
        (f'ANTHROPIC_API_KEY="{SECRET}', "line 1: write NAME=value"),
        (f"ANTHROPIC_API_KEY: {SECRET}", "line 1: write NAME=value"),
        (SECRET, "line 1: write NAME=value"),
    ],
)
def test_an_env_file_that_cannot_be_read_is_named_with_the_cause(load, saved, cause):
    said = complaint(load, env=saved)
    assert ".env" in said
    assert cause in said


def test_the_environment_wins_over_the_env_file_which_wins_over_the_settings_file(load):
    saved = "MORROW_LOOP__LATE=2h\nMORROW_WEB__PORT=2\nMORROW_WEB__TOKEN=1e5"
    settings = load(BASE + '[loop]\nlate = "1h"\ntick_seconds = 7', saved, MORROW_WEB__PORT="3", MORROW_WEB__TOKEN="")
    assert (settings.loop.tick_seconds, settings.loop.late) == (7, timedelta(hours=2))
    assert (settings.web.port, settings.web.token) == (3, "1e5")


@pytest.mark.parametrize("given", ["a@b.c, d@e.f", "a@b.c，d@e.f", '["a@b.c", "d@e.f"]'])
def test_a_list_can_be_given_in_one_variable(load, given):
    settings = load(MORROW_MAIL__TRUSTED=given, MORROW_GOOGLE__READ_CALENDARS=given)
    assert settings.mail.trusted == settings.google.read_calendars == ["a@b.c", "d@e.f"]


def test_a_servers_variables_and_headers_keep_their_spelling(load):
    servers = (
        '[mcp.x]\ncommand = "x"\nenv = {Mode = "a"}\n[mcp.My-Web]\nurl = "http://h"\nheaders = {Authorization = "old"}'
    )
    settings = load(
        BASE + servers,
        "MORROW_MCP__X__ENV__API_KEY=one\nMORROW_MCP__X__ENV__npm_config__auth=two",
        MORROW_MCP__MY_WEB__HEADERS__AUTHORIZATION="new",
        MORROW_MCP__MY_WEB__HEADERS__X_API_KEY="three",
    )
    assert settings.mcp["x"].env == {"Mode": "a", "API_KEY": "one", "npm_config__auth": "two"}
    assert settings.mcp["my-web"].headers == {"Authorization": "new", "X-API-KEY": "three"}


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("MORROW_WEB__TOKN", SECRET, "Did you mean web.token?"),
        ("MORROW_WEB__PORT", SECRET, "valid integer"),
        ("MORROW_WEB__PORT__X", SECRET, "valid integer"),
        ("MORROW_ALERTS__URLS", f"[json://{SECRET}]", "straight double quotes"),
        ("MORROW_ALERTS__URLS", "[" * 5000, "straight double quotes"),
    ],
    ids=lambda value: value[:20],
)
def test_a_wrong_variable_is_named_and_its_value_is_not(load, name, value, cause):
    said = complaint(load, **{name: value})
    assert said.startswith(f"{name}: ")
    assert cause in said


def test_variables_alone_are_enough(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="morrow init"):
        load_settings(tmp_path)
    monkeypatch.setenv("MORROW_OWNER__EMAILS", "ann@example.com")
    monkeypatch.setenv("MORROW_GOOGLE__CALENDAR_ID", "c")
    assert load_settings(tmp_path).owner.emails == ["ann@example.com"]
    assert os.listdir(tmp_path) == []


def test_every_key_has_a_dotted_name():
    assert {"owner.emails", "plan.window", "mcp.NAME.env", "commands"} <= set(setting_names())
