"""All that release 1.0.0 (commit 3bdd280) offered still works. `record` wrote the folder 1.0.0."""

import json
import platform
import re
import signal
from pathlib import Path

import pytest
from harness import BUILD, LIBRARY, compile_program, need, run, statistics

RELEASE = Path(__file__).parent / "1.0.0"
OPTION = re.compile(r"^cling:   (\w+)=(\S*)  .* \((.*)\)$", re.M)


def recorded(name):
    return (RELEASE / name).read_text()


def clingctl(*arguments, **keywords):
    result = run([BUILD / "clingctl", *arguments], preload=None, **keywords)
    assert result.returncode == 0, result.stdout + result.stderr
    return result


@pytest.fixture(scope="module")
def program():
    """What the release's cling-cc made of program.c, with both of its features."""
    if platform.machine() != "x86_64":
        pytest.skip("the release was for x86-64 only")
    return compile_program(RELEASE / "program.s", flags=[LIBRARY, f"-Wl,-rpath,{BUILD}"])


def test_every_symbol_is_still_exported_under_the_same_soname():
    symbols = run([need("nm"), "-D", "--defined-only", "-j", LIBRARY], preload=None).stdout
    assert set(recorded("exports.txt").split()) <= set(symbols.split())
    assert "[libcling.so.1]" in run([need("readelf"), "-d", LIBRARY], preload=None).stdout


def test_every_option_has_its_default():
    then = {option[:2] for option in OPTION.findall(recorded("options.txt"))}
    now = {option[:2] for option in OPTION.findall(run(["true"], "help=1").stderr)}
    assert len(then) == 18 and then <= now


def values_of(allowed):
    if allowed.startswith("a file name"):
        return ["file"]
    if allowed.startswith("a number of bytes"):
        return ["0", "1000000000", "1000000K", "1000M", "1G", "1T"]
    return re.split(r"\||\.\.", allowed)


def test_every_option_takes_the_values_that_it_took(tmp_path):
    assert "cling: " in run(["true"], "zero=2").stderr
    for name, _, allowed in OPTION.findall(recorded("options.txt")):
        for value in values_of(allowed):
            result = run(["true"], f"{name}={value}", cwd=tmp_path)
            speaks = name in ("help", "stats") and value == "1"
            assert (result.returncode, bool(result.stderr)) == (0, speaks), f"{name}={value}"


def test_the_statistics_have_their_heading_and_their_fields_in_order(program):
    text = run([program, "paths"], "stats=1,policy=trap", preload=None).stderr
    assert re.match(r"cling: statistics version=1 pid=\d+ policy=trap\n", text)
    then, now = statistics(recorded("statistics.txt")), statistics(text)
    assert [name for name in now if name in then] == list(then)
    for name in ("requests", "small_frees", "trapping_objects", "nullify_objects"):
        assert now[name] == then[name]


def test_a_rebuilt_program_keeps_its_paths_apart(program):
    assert run([program, "paths"], preload=None).stdout == "reused=1 shared=0\n"
    assert run([program, "paths"], "policy=site", preload=None).stdout == "reused=1 shared=1\n"


def test_a_rebuilt_program_rebases_a_pointer_and_has_it_invalidated(program):
    result = run([program, "dangle"], preload=None)
    assert (result.returncode, result.stdout) == (-signal.SIGSEGV, "leased\n")
    assert result.stderr.startswith("cling: use of invalidated pointer 0x8000")


def test_the_released_header_still_fits(program):
    result = run([program, "extensions"], preload=None)
    assert result.stdout == "major=1 small=3 large=1 freed=3 live_mib=1 after=7\n"


def assert_holds(now, then, where="audit"):
    """`now` may have gained fields."""
    if isinstance(then, dict):
        for name, value in then.items():
            assert_holds(now[name], value, f"{where}.{name}")
    elif isinstance(then, list):
        assert len(now) == len(then), where
        for index, value in enumerate(then):
            assert_holds(now[index], value, f"{where}[{index}]")
    else:
        assert now == then, where


def test_a_saved_audit_opens_whole():
    shown = clingctl("audit", "--json", "--load", RELEASE / "audit.json").stdout
    assert_holds(json.loads(shown), json.loads(recorded("audit.json")))


def test_a_file_from_audit_path_opens_whole():
    """Its modules are gone, so no frame has a name."""
    then = json.loads(
        recorded("audit.json"),
        object_hook=lambda fields: {k: v for k, v in fields.items() if k != "locations"},
    )
    shown = clingctl("audit", "--json", "--load", RELEASE / "audit.bin").stdout
    assert_holds(json.loads(shown), then)


def test_every_flag_of_clingctl_works(program, tmp_path):
    saved, used = tmp_path / "saved.json", set()

    def output(command, *arguments, **keywords):
        used.update(f"{command} {word}" for word in arguments)
        result = clingctl(command, *arguments, **keywords)
        return result.stdout + result.stderr

    assert output("--version").startswith("clingctl 1.")
    for command in ("run", "check", "audit", "symbolize"):
        for flag in ("-h", "--help"):
            assert output(command, flag).startswith(f"usage: clingctl {command} ")

    launch = ["--policy", "once", "-o", "stats=1", "--option", "help=1", "--", program, "paths"]
    symbols = ["--debug-dir", tmp_path, "--symbolizer", need("addr2line")]
    for text in (output("run", *launch), output("audit", "--save", saved, *symbols, *launch)):
        assert " policy=once\n" in text and "cling: options" in text and "reused=0" in text
    assert "100.0%" in output("audit", "--load", saved, "--top", "1", "--fail-under", "99")
    assert json.loads(output("audit", "--load", saved, "--json"))["version"] == 1

    report = run([program, "dangle"], preload=None).stderr
    assert " main" in output("symbolize", *symbols, input=report)
    assert "will be protected" in output("check", program)
    used.add("check --pid")
    own = run(["sh", "-c", '"$0" check --pid $$; :', BUILD / "clingctl"])
    assert ": protected " in own.stdout

    assert set(recorded("flags.txt").splitlines()) <= used
