"""The file that the option `rules` names, as people save and mistype it."""

import os
import re

import pytest
from harness import run

CLEAN = "version 1\n# sessions\nonce:first\n\ntrap:second # see the report\n"


def read(path, command=("true",)):
    """The rules in force, and the messages."""
    result = run(command, f"stats=1:rules={path}")
    assert result.returncode == 0
    messages = result.stderr.split("cling: statistics")[0].splitlines()
    return re.findall(r"^cling:   rule (.*) objects=0$", result.stderr, re.M), messages


@pytest.fixture
def path(tmp_path):
    return tmp_path / "my.rules"


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.rstrip(),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", " \t\n\t").replace(":", " : "),
        "once:first\n\ufeffversion 1\ntrap:second",
    ],
)
def test_every_way_of_saving_gives_the_same_rules(text, path):
    path.write_bytes(text.encode())
    assert read(path) == (["once:first", "trap:second"], [])


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("onse:name", "once, trap or context"),
        ("site:name\r\n code 00 0x1", "once, trap or context"),
        ("name", "POLICY:TARGET"),
        ("once:", "no target"),
        ("code 123 0x1", "build id"),
        ("code 12", "offsets"),
        ("code 12 0x2-0x1", "offsets"),
        ("code 12 0x1,", "offsets"),
        ("code 12 0x11111111111111111", "offsets"),
    ],
)
def test_a_bad_line_gets_one_message_and_the_rest_apply(line, cause, path):
    path.write_text(f"version 1\r\nonce:first\r\n{line}\r\ntrap:second\r\n")
    rules, [message] = read(path)
    assert rules == ["once:first", "trap:second"]
    assert message.startswith(f"cling: {path}, line 3: ") and cause in message


def test_a_source_line_without_offsets_is_pointed_out(path):
    path.write_text("\nonce:session.c:12\n")
    [message] = read(path)[1]
    assert "line 2" in message and "clingctl rules" in message


def test_rules_of_a_later_version_are_not_guessed_at(path):
    path.write_text("version 2\nonce:first\n")
    rules, [message] = read(path)
    assert rules == [] and "only version 1" in message


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: None, "No such file"),
        (lambda path: path.mkdir(), "not a regular file"),
        (os.mkfifo, "not a regular file"),
        (lambda path: path.write_text(CLEAN, "utf-16"), "UTF-16"),
        (lambda path: path.write_text("#" * (1 << 20) + "\n"), "over 1 MiB"),
    ],
)
def test_a_file_that_cannot_be_used_gets_one_message(make, cause, path):
    make(path)
    rules, [message] = read(path)
    assert rules == [] and str(path) in message and cause in message


def test_the_limit_on_rules_is_announced_once(path):
    path.write_text("".join(f"once:name{i}\n" for i in range(2000)))
    rules, [message] = read(path)
    assert len(rules) == 1024 and "line 1025" in message


def test_a_child_process_has_the_rules_too(path):
    path.write_text(CLEAN)
    assert read(path, ["bash", "-c", "exec env true"])[0] == ["once:first", "trap:second"]


def test_control_characters_do_not_reach_the_terminal(path):
    path.write_text("once:a\x1b[2Jb\n")
    assert read(path)[0] == ["once:a?[2Jb"]
