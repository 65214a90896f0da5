"""clingctl symbolize, on the library's own reports."""

import json
import re
import shlex
import shutil
import signal
import subprocess
import sys

import pytest
from clingctl.tool import CLINGCTL, assert_refused, build, clingctl, line_of
from harness import ROOT, environment, need, run


def place(function, mark):
    return rf"{function} at [^\n]*/misuse.c:{line_of('misuse.c', mark)}\b"


def trap_report(program):
    result = run([program, "read"], "policy=trap")
    assert result.returncode == -signal.SIGSEGV
    return result.stderr


def assert_has_every_line(text):
    read, freed, allocated = re.split(r"cling:   \w+ by thread", text)[1:]
    assert re.search("#0 " + place("main", "read"), read)
    assert re.search("#0 " + place("main", "free"), freed)
    inlined = rf"#0 {place('create', 'create')} \(inlined\)\ncling: +#0 {place('main', 'main')}"
    assert re.search(inlined, allocated)


@pytest.fixture
def program():
    return build("misuse.c", "-O0", "-Wl,--build-id")


@pytest.mark.parametrize("tool", ["addr2line", "llvm-symbolizer-19"])
def test_each_stack_of_a_report_gets_its_lines(program, tool):
    result = clingctl("symbolize", "--symbolizer", need(tool), input=trap_report(program))
    assert_has_every_line(result.stdout)


def test_the_site_of_a_one_line_fault_is_named_behind_a_loggers_prefix(program, tmp_path):
    copy = shutil.copy(program, tmp_path / "a (b) 'c' +0x1 $d")
    (tmp_path / "log").write_text("Jan 1 app[7]: " + run([copy]).stderr)
    text = clingctl("symbolize", tmp_path / "log").stdout
    site = f"{place('create', 'create')} inlined in {place('main', 'main')}, {re.escape(str(copy))}"
    assert re.fullmatch(rf"Jan 1 app\[7\]: cling: double free of \w+ \(site {site}\+\w+\)\n", text)


def test_a_debug_file_is_found_by_build_id_even_with_the_program_gone(program, tmp_path):
    build_id = re.search(r"Build ID: (\w+)", run([need("readelf"), "-n", program]).stdout)[1]
    debug_file = tmp_path / ".build-id" / build_id[:2] / f"{build_id[2:]}.debug"
    debug_file.parent.mkdir(parents=True)
    run([need("objcopy"), "--only-keep-debug", program, debug_file], preload=None)
    run([need("strip"), program, "-o", tmp_path / "app"], preload=None)
    report = trap_report(tmp_path / "app")

    stripped = clingctl("symbolize", input=report).stdout
    assert re.findall("cling: .*/app.*", stripped) == re.findall(".*/app.*", report)
    (tmp_path / "app").unlink()
    assert_has_every_line(clingctl("symbolize", "--debug-dir", tmp_path, input=report).stdout)


@pytest.mark.parametrize("is_root", [True, False])
def test_a_copy_in_the_debug_folder_is_used_if_it_is_the_same_build(program, tmp_path, is_root):
    original, folder = tmp_path / "app", tmp_path / "image"
    report = trap_report(shutil.copy(program, original))
    copy = folder / (original.relative_to("/") if is_root else "app")
    copy.parent.mkdir(parents=True)
    original.rename(copy)
    shutil.copy(build("misuse.c", "-O1", "-Wl,--build-id"), original)
    assert_has_every_line(clingctl("symbolize", "--debug-dir", folder, input=report).stdout)
    original.rename(copy)
    assert "misuse.c" not in clingctl("symbolize", "--debug-dir", folder, input=report).stdout


def test_a_rebuilt_or_missing_program_is_not_guessed_at(program, tmp_path):
    copy = shutil.copy(program, tmp_path / "app")
    report = "".join(re.findall(".*/app.*\n", trap_report(copy)))
    shutil.copy(build("misuse.c", "-O1", "-Wl,--build-id"), copy)
    for cause in ("not the build that ran", "No such file"):
        result = clingctl("symbolize", input=report)
        assert (result.stdout, result.stderr.count("\n")) == (report, 1) and cause in result.stderr
        copy.unlink(missing_ok=True)


def test_without_a_tool_the_symbol_table_still_names_functions(program):
    result = clingctl("symbolize", input=run([program]).stderr, env={"PATH": "/nowhere"})
    assert "(site main, " in result.stdout and "install binutils" in result.stderr


def test_a_tool_that_fails_is_named(program):
    result = clingctl("symbolize", "--symbolizer", "false", input=run([program]).stderr)
    assert "(site main, " in result.stdout and f"false failed on {program}" in result.stderr


def test_a_control_character_in_a_name_stays_text():
    program = build("misuse.c", "-O0", "-fdebug-prefix-map=/=/\x1b[31m\n/")
    text = clingctl("symbolize", input=run([program]).stderr).stdout
    assert r"at /\x1b[31m\n/" in text and text.count("\n") == 1


def test_everything_else_passes_through_unchanged(tmp_path):
    text = b"plain\r\n\xff\xfe\0binary\ncling:     #3 0x7f00\ncling: (site /a\0b+0x1)\nno newline"
    assert run([CLINGCTL, "symbolize"], preload=None, input=text, text=False).stdout == text
    assert_refused(clingctl("symbolize", tmp_path / "missing"), "No such file")
    assert_refused(clingctl("symbolize", tmp_path), "Is a directory")


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_each_report_of_a_log_gets_a_summary_and_a_rule(program, ending):
    lines = [f"Jan 1 app[7]: {line}" for line in trap_report(program).splitlines()]
    lines.insert(3, "the program's own output")
    log = ending.join(["before", *lines, *lines, "after", ""]).encode()
    text = run([CLINGCTL, "symbolize"], preload=None, input=log, text=False).stdout.decode()
    summary = r"clingctl: use after free: read in main at misuse\.c:\d+; freed in .*; allocated in "
    summary += rf"create at misuse.c:{line_of('misuse.c', 'create')}\n"
    rule = rf"clingctl: .* --rule once:misuse.c:{line_of('misuse.c', 'create')}\n"
    report = rf"{summary}(?:Jan 1 app\[7\]: cling: .*\n|the program's own output\r?\n)+{rule}"
    assert re.fullmatch(f"before{ending}(?:{report}){{2}}after{ending}", text), text


def test_without_symbols_the_rule_has_the_offset_of_the_call(program, tmp_path):
    run([need("strip"), program, "-o", tmp_path / "it's"], preload=None)
    report = trap_report(tmp_path / "it's")
    call = re.search(r"allocated by .*\n.*#0 (.*)", report)[1]
    last = clingctl("symbolize", input=report).stdout.splitlines()[-1]
    assert shlex.split(last)[-2:] == ["--rule", f"once:{call}"]


@pytest.mark.parametrize("records", ["one for each line", "one for all"])
def test_a_json_log_stays_json(records):
    program = build("misuse.c", "-O0", '-fdebug-prefix-map=/=/"\\/')
    report = trap_report(program)
    messages = report.splitlines(keepends=True) if records == "one for each line" else [report * 99]
    log = "".join(json.dumps({"log": message, "level": 3}) + "\n" for message in messages)
    lines = clingctl("symbolize", input=log).stdout.splitlines()
    text = "".join(json.loads(line)["log"] for line in lines)
    assert len(lines) == len(messages) and 'at /"\\/' in text and "build-id" not in text
    assert text.count("\n") == "".join(messages).count("\n")


@pytest.mark.parametrize(
    "piece", ["cling:     #1 a+0x1 (b) ", "+0x1 (", "(site ", "+0x1 build-id ", " ", '"', "cling: "]
)
def test_a_line_of_megabytes_passes_through(piece):
    # Anything worse than linear would outlast the time limit of a command.
    line = "cling:     #0 " + piece * (2_000_000 // len(piece)) + "!\n"
    assert clingctl("symbolize", input=line).stdout == line


def test_a_report_in_a_live_log_comes_out_without_more_input(program):
    pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
    command = [CLINGCTL, "symbolize"]
    with subprocess.Popen(command, env=environment(preload=None), bufsize=0, **pipes) as child:
        child.stdin.write(trap_report(program).encode())
        assert child.stdout.readline().startswith(b"clingctl: use after free")
        assert any(b"--rule" in line for line in child.stdout)


def test_names_are_shortened_around_operators_and_judged_past_return_types():
    script = """
from clingctl.reports.names import Location, is_standard, shorten
long = "std::pair<int const, std::vector<long, std::allocator<long> > >"
for name in ["operator<", "operator<< <int>", "operator->", "operator<=>", "operator>>"]:
    assert shorten(f"Box<{long}>::{name}(Box<int>&)") == f"Box<...>::{name}(Box<int>&)", name
assert shorten("f<(1>2)>()") == "f<(1>2)>()"
for name, expected in {
    "void std::_Destroy<Job*>(Job*)": True,
    "std::vector<int, A>::operator[](unsigned long)": True,
    "std::vector<int, A> load(std::string)": False,
    "Job::run(std::string)": False,
    "_start": True,
}.items():
    assert is_standard("/app", Location(name, None, None)) == expected, name
"""
    result = run([sys.executable, "-B", "-c", script], preload=None, cwd=ROOT / "src")
    assert result.returncode == 0, result.stderr


def test_a_live_log_is_not_held_back_and_a_closed_pipe_ends_it_quietly():
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    command = [CLINGCTL, "symbolize"]
    with subprocess.Popen(command, env=environment(preload=None), bufsize=0, **pipes) as child:
        child.stdin.write(b"first\n")
        assert child.stdout.readline() == b"first\n"
        child.stdout.close()
        child.stdin.write(b"second\n")
        assert (child.wait(30), child.stderr.read()) == (-signal.SIGPIPE, b"")
