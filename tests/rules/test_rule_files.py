"""clingctl writes, checks and passes on files of rules, and reads them as the library does."""

import random
import re
import shutil

import pytest
from clingctl.tool import CLINGCTL, PYTHON, assert_refused, clingctl
from harness import ROOT, run
from rules.steps import build, flags_for, objects, place, plugin, run_with, slow, warnings

TARGETS = {"make_static": 500, place("inlined"): 300, "strdup": 190}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "my.rules"


@pytest.fixture
def program(tmp_path, path):
    """With its rules written to `path`."""
    program = shutil.copy(build("places.c"), tmp_path)
    result = clingctl("rules", *flags_for(TARGETS), "-o", path, program)
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")
    return program


def problems(result):
    return {int(n): text for n, text in re.findall(r", line (\d+): (.*)", result.stdout)}


def test_a_written_file_works_by_itself_and_passes_the_check(program, path):
    assert objects(run(program, f"stats=1:rules={path}").stderr) == TARGETS
    result = clingctl("rules", "--check", path, program)
    assert (result.returncode, result.stdout) == (0, f"{path}: 3 rules, 0 problems\n")


def test_after_a_rebuild_functions_are_found_again_and_lines_are_not_guessed(program, path):
    path.write_text("# ticket 12\n" + path.read_text())
    shutil.copy(build("places.c", "-O1"), program)
    result = clingctl("rules", "--check", path, program)
    assert result.returncode == 1
    assert ["another build" in text for text in problems(result).values()] == [True, True]

    expected = TARGETS | {place("inlined"): 0}
    result = run_with([], program, flags=["--rules", path])
    assert objects(result.stderr) == expected and len(warnings(result)) == 1

    assert clingctl("rules", "--rules", path, "-o", path, program).returncode == 1
    assert "# ticket 12\n" in path.read_text()
    assert objects(run(program, f"stats=1:rules={path}").stderr) == expected


def test_a_stale_line_that_is_given_again_is_renewed_without_complaint(program, path):
    shutil.copy(build("places.c", "-O1"), program)
    result = clingctl("rules", "--rules", path, *flags_for([place("inlined")]), "-o", path, program)
    assert (result.returncode, result.stderr) == (0, "")
    assert objects(run(program, f"stats=1:rules={path}").stderr) == TARGETS


def test_the_rules_are_never_written_over_a_program(program):
    assert_refused(clingctl("rules", "--rule", "once:main", "-o", program, program), "another name")
    assert run(program).returncode == 0


@pytest.mark.parametrize("name, cause", [("/no/my.rules", "no such file"), ("php", "with --rules")])
def test_a_missing_file_is_refused_before_the_command_starts(name, cause):
    assert_refused(clingctl("run", "-o", f"rules={name}", "echo", "started"), cause)


def test_the_check_says_what_the_library_alone_would_miss(path):
    lines = ["once:strdup", "once:make_static", "once:absent", "onse:main", "trap:libc.so"]
    lines += [f"once:{place('static')}", "once:more", "  code 0123 0x10 libmore.so.2"]
    path.write_text("\n".join(lines))
    result = clingctl("rules", "--check", path, build("places.c"))
    causes = {2: "needs a 'code' line", 3: "no such function", 4: "POLICY:TARGET"}
    causes |= {6: "needs a 'code' line", 7: "name that with --module"}
    assert result.returncode == 1 and problems(result).keys() == causes.keys()
    assert all(causes[line] in text for line, text in problems(result).items())
    assert "another build" in problems(clingctl("rules", "--check", path, "--module", plugin()))[7]
    assert problems(clingctl("rules", "--check", path)).keys() == {4, 6}


@pytest.mark.parametrize("mark, newline", [("", "\n"), ("\ufeff", "\r\n"), ("", "\r")])
def test_a_file_of_names_is_resolved_and_a_bad_line_costs_only_itself(path, mark, newline):
    lines = [f"once:{target}  # why" for target in TARGETS]
    path.write_bytes((mark + newline.join(["version 1", "oops", *lines])).encode())
    result = run_with([], build("places.c"), flags=["--rules", path])
    assert objects(result.stderr) == TARGETS
    (warning,) = warnings(result)
    assert warning.startswith(f"{path}, line 2: ")


@pytest.mark.parametrize(
    "contents, cause",
    [("once:main".encode("utf-16"), "save it as UTF-8"), (b"#" * (2**20 + 1), "limit of 1 MiB")],
    ids=["utf-16", "large"],
)
def test_a_file_that_the_library_would_ignore_is_refused(path, contents, cause):
    path.write_bytes(contents)
    assert_refused(clingctl("rules", "--check", path), cause)
    assert_refused(clingctl("run", "--rules", path, "echo", "started"), cause)


def test_rules_beyond_what_a_variable_holds_are_refused_with_the_remedy(path):
    spans = ",".join(f"{offset:#x}" for offset in range(0x100000, 0x104000))
    path.write_text(f"once:many\n code 0123 {spans}\n")
    assert_refused(clingctl("run", "--rules", path, "echo", "started"), "-o rules=FILE")


def random_text(chance, count):
    words = ["once", "trap", "context", "site", "Once", ":", "::", "code", "version", "f", "a.c:1"]
    words += [" ", " ", "\t", "#", "1", "ab", "0x1", "0X1", "-", ",", "é", "\ufeff", "\f", "\xa0"]
    good = ["once:f", " trap : g(int) ", "context:a+0x1", "code ab 0x1-0x2,0xF m", "code AB 0x2"]
    good += [
        "code abc 0x1",
        "code ab 0x2-0x2",
        "code ab 0x1,",
        f"code ab 0x{'1' * 17}",
        "version 1",
    ]
    text = ""
    for _ in range(count):
        line = chance.choice([*good, ""])
        for _ in range(chance.choice([0, 0, 1, 2])):
            at = chance.randrange(len(line) + 1)
            line = line[:at] + chance.choice(words) + line[at:]
        if not re.match(r"\ufeff?[ \t]*version", line) or line == "version 1":
            text += line + chance.choice(["\n", "\r\n", "\r"])
    return text + chance.choice(["version 2\nonce:late", "version\nonce:late", "version 1 1\noops"])


@pytest.mark.parametrize("seed, count", [(1, 1200), slow(2, 1200), slow(3, 1200), slow(4, 6000)])
def test_clingctl_and_the_library_read_the_same_rules_and_reject_the_same_lines(path, seed, count):
    path.write_bytes(random_text(random.Random(seed), count).encode())
    library = run("true", f"stats=1:rules={path}").stderr
    checked = clingctl("rules", "--check", path).stdout
    lines = [sorted(map(int, re.findall(r", line (\d+): ", text))) for text in (library, checked)]
    assert lines[0] == lines[1] != []
    assert f": {library.count(' objects='):,} rules" in checked

    passed_on = clingctl("run", "-o", "stats=1", "--rules", path, "true").stderr
    rules = [set(re.findall(r"cling:   rule (.*) objects=", text)) for text in (library, passed_on)]
    assert rules[0] == rules[1]


def test_a_nested_run_adds_to_the_inherited_rules():
    program = build("places.c")
    inner = [CLINGCTL, "run", *flags_for(["make_inlined", "make_static"]), program]
    result = run_with(["make_static", "strdup"], *inner, flags=["--module", program])
    last = result.stderr.rpartition("cling: statistics")[2]
    assert objects(last) == {"make_static": 500, "strdup": 190, "make_inlined": 300}
    assert last.count("once:make_static") == 1


@pytest.mark.parametrize(
    "flags, inherited", [(["-o", "rules=my.rules"], ""), ([], "rules=my.rules")]
)
def test_a_relative_file_is_found_by_a_child_in_another_folder(program, path, flags, inherited):
    command = ["sh", "-c", 'cd / && exec "$0"', program]
    result = run_with([], *command, flags=flags, options=inherited, cwd=path.parent)
    assert objects(result.stderr) == TARGETS


def test_the_shipped_sets_are_listed_and_well_formed():
    names = sorted(path.stem for path in (ROOT / "src/rule_sets").glob("*.rules"))
    assert re.findall(r"^(\w+) +\w", clingctl("rules", "--list").stdout, re.M) == names
    assert {"php", "python"} <= set(names)
    for name in names:
        assert clingctl("rules", "--check", name).returncode == 0


def test_a_shipped_set_is_chosen_by_name_even_beside_a_file_of_that_name(tmp_path):
    (tmp_path / "python").write_text("not rules")
    keywords = {"flags": ["--rules", "python"], "env": {"PYTHONMALLOC": "malloc"}, "cwd": tmp_path}
    result = run_with([], PYTHON, "-Sc", "[{}.keys() for _ in range(5000)]", **keywords)
    assert sum(objects(result.stderr).values()) > 5000 and warnings(result) == []
    (warning,) = warnings(run_with([], "true", **keywords))
    assert "any rule of the set python" in warning


def test_the_audit_takes_rules_too():
    result = clingctl("audit", "--rule", "once:make_inlined", build("places.c"))
    assert re.search(r"once:make_inlined\b.*\b300\b|\b300\b.*once:make_inlined", result.stdout)


@pytest.mark.parametrize("arguments", [["true"], ["--list", "--rule", "once:f"]])
def test_rules_needs_one_thing_to_do(arguments):
    assert_refused(clingctl("rules", *arguments), "give rules to write, or --check, or --list")
