"""clingctl audit, on a program whose allocations are known exactly."""

import json
import os
import re
import resource
import shutil
import signal

import pytest
from clingctl.tool import (
    CLINGCTL,
    HOSTILE_NAME,
    assert_refused,
    audit,
    build,
    clingctl,
    line_of,
    prose,
    running,
    sites_in,
    total,
    weak_spots,
)
from harness import run, statistics


@pytest.fixture
def shapes():
    return build("shapes.c", "-O0")


def test_a_site_has_its_wrappers_lines_counts_and_peak(shapes):
    report = audit(shapes, "wrappers")
    point, label = (sites_in(report, name)[0] for name in ("make_point", "make_label"))
    places = [frame["locations"][0] for frame in point["path"]]
    names = ["xmalloc", "checked_alloc", "make_point"]
    assert [(p["function"], p["line"]) for p in places] == [
        (name, line_of("shapes.c", name)) for name in names
    ]
    assert places[0]["file"].endswith("/shapes.c")
    assert (point["smallest"], point["largest"], point["size_classes"]) == (48, 48, 1)
    # The first few come before the wrappers are known, and are counted at the wrappers.
    assert 900 < point["allocations"] <= 1000 and total(sites_in(report, "xmalloc")) == 3000
    assert point["peak_bytes"] == point["bytes"] == 48 * point["allocations"]
    assert (label["allocations"], label["peak_bytes"]) == (2000, 48)
    assert report["verdict"]["percent"] == 100 and not weak_spots(report)


def test_the_text_leads_with_the_verdict_and_names_each_wrapper(shapes):
    text = clingctl("audit", "--", shapes, "wrappers").stdout
    assert text.startswith("Verdict: 100.0% of 3,000 allocations are in well-separated pools.\n")
    path = r"2,000 48 48 make_label at shapes.c:\d+ via checked_alloc at \S+ via xmalloc at"
    assert re.search(path, prose(text))


def test_it_counts_under_every_policy(shapes, policy):
    report = audit(shapes, "steady", "sizes", flags=["--policy", policy])
    assert total(sites_in(report, "steady")) == 1000
    assert report["processes"][0]["policy"] == policy
    assert (report["verdict"]["percent"] == 100) == (policy in ("once", "trap"))


def test_its_total_is_the_librarys_own_count(shapes):
    result = clingctl("audit", "--json", "-o", "stats=1", shapes, "wrappers", "sizes", "arena")
    counted = json.loads(result.stdout)["verdict"]["allocations"]
    assert counted == statistics(result.stderr)["requests"]


def test_no_count_is_lost_between_threads_or_across_their_forks(shapes):
    sites = sites_in(audit(shapes, "threads"), "steady")
    assert total(sites) == 120_000 and all(site["peak_bytes"] <= 5 * 100 for site in sites)


def test_template_arguments_are_left_out_of_the_text():
    text = clingctl("audit", build("vectors.cpp")).stdout
    assert re.search(r"std::\w+::allocate", text) and "<" not in text


def test_growing_a_buffer_is_not_serving_many_sizes(shapes):
    report = audit(shapes, "grows")
    sites = sites_in(report, "grows")
    assert (total(sites), total(sites, "resizes")) == (1000, 8000)
    assert sites[0]["peak_bytes"] == 4096 and not weak_spots(report)


@pytest.mark.parametrize(
    "word, flags, kind, function",
    [
        ("sizes", [], "many_sizes", "sizes"),
        ("arena", [], "arena", "arena_refill"),
        ("wrappers", ["-o", "unwind_depth=1"], "depth_bound", "checked_alloc"),
    ],
)
def test_a_weak_spot_is_named_and_fails_the_threshold(shapes, word, flags, kind, function):
    report = audit(shapes, word, flags=flags)
    assert list(weak_spots(report)) == [kind]
    site = report["sites"][weak_spots(report)[kind]["sites"][0]]
    assert site["path"][-1]["locations"][0]["function"] == function
    result = clingctl("audit", *flags, "--fail-under", "50", shapes, word)
    assert result.returncode == 1 and "under 50%" in result.stderr and "fix: " in result.stdout


def test_missing_unwind_information_is_a_weak_spot():
    program = build("shapes.c", "-O0", "-fno-asynchronous-unwind-tables")
    assert list(weak_spots(audit(program, "wrappers"))) == ["no_unwind_information"]


def test_the_threshold_passes_a_clean_program_but_not_one_pool(shapes):
    assert clingctl("audit", "--fail-under", "100", shapes, "wrappers").returncode == 0
    result = clingctl("audit", "--fail-under", "0", "-o", "pools=0", shapes, "wrappers")
    assert result.returncode == 1 and result.stdout.startswith("Verdict: 0.0%")


@pytest.mark.parametrize(
    "words, processes, status",
    [
        ("fork steady", 2, 0),
        ("_Fork steady", 2, 0),
        ("exec steady", 2, 0),
        ("fork steady exec steady fork steady", 4, 0),
        ("_exit", 1, 7),
        ("kill", 1, 128 + signal.SIGKILL),
    ],
)
def test_every_process_is_counted_once_however_it_starts_or_ends(shapes, words, processes, status):
    report = audit(shapes, "steady", *words.split(), status=status)
    assert [process["allocations"] for process in report["processes"]] == [1000] * processes
    assert report["exit_status"] == status


def test_a_child_that_changed_user_is_counted(shapes):
    if os.getuid() != 0:
        pytest.skip("only root can change user")
    report = audit(shapes, "nobody", "fork", "steady", env={"TMPDIR": "/tmp"})
    assert total(sites_in(report, "steady")) == 1000


def test_unloaded_plugins_keep_their_own_names(shapes):
    plugins = {n: build("plugin.c", "-O0", "-shared", "-fPIC", f"-DSIZE={n}") for n in (64, 80)}
    sites = sites_in(audit(shapes, *plugins.values()), "work")
    found = {(site["path"][0]["module"], site["largest"], site["allocations"]) for site in sites}
    assert found == {(str(path), size, 1000) for size, path in plugins.items()}


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_stops_the_command_and_the_audit_is_still_made(shapes, tmp_path, number):
    command = [CLINGCTL, "audit", "--save", tmp_path / "saved", shapes, "steady", "wait"]
    restore = {"preexec_fn": lambda: signal.signal(number, signal.SIG_DFL)}
    with running(command, preload=None, env={"TMPDIR": tmp_path}, **restore) as child:
        child.send_signal(number)
        assert child.stdout.read().startswith("Verdict:")
        assert child.wait(30) == 128 + number
    assert total(sites_in(json.loads((tmp_path / "saved").read_text()), "steady")) == 1000
    assert [path.name for path in tmp_path.iterdir()] == ["saved"]


def test_a_running_process_can_be_read_and_holds_no_descriptor(shapes, tmp_path):
    with running([shapes, "steady", "wait"], f"audit_path={tmp_path}/%p") as child:
        report = json.loads(clingctl("audit", "--json", "--load", tmp_path).stdout)
        assert sorted(os.listdir(f"/proc/{child.pid}/fd")) == ["0", "1", "2"]
    assert total(sites_in(report, "steady")) == 1000
    assert report["processes"][0]["pid"] == child.pid


def test_an_existing_file_is_never_overwritten(shapes, tmp_path):
    (tmp_path / "audit").write_text("precious")
    run([shapes, "steady", "fork", "steady"], f"audit_path={tmp_path}/audit")
    assert (tmp_path / "audit").read_text() == "precious"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["audit", "audit.1", "audit.2"]


def test_the_program_survives_a_file_that_cannot_be_made_or_grown(shapes, tmp_path):
    result = run([shapes, "steady"], f"audit_path={tmp_path}/missing/audit")
    assert (result.returncode, result.stderr.count("\n")) == (0, 2)
    assert "No such file" in result.stderr

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (512, 512))

    assert run([shapes, "wrappers"], f"audit_path={tmp_path}/a", preexec_fn=limit).returncode == 0
    report = json.loads(clingctl("audit", "--json", "--load", tmp_path / "a").stdout)
    assert report["verdict"]["allocations"] == 3000 and "unrecorded" in weak_spots(report)


def test_a_program_that_cannot_be_audited_is_no_success(tmp_path):
    result = clingctl("audit", build("waits.c", "-static", "-DSTATIC"))
    assert result.returncode == 1 and "statically linked" in result.stderr
    assert_refused(clingctl("audit", "no-such-command"), "command not found", 127)
    assert_refused(clingctl("audit", "--save", tmp_path, "echo", "ran"), "cannot be written")


def test_with_json_the_commands_output_goes_to_standard_error(shapes):
    result = clingctl("audit", "--json", shapes, "wait")
    assert json.loads(result.stdout)["version"] == 1 and result.stderr == "ready\n"


def test_hostile_names_stay_text(shapes, tmp_path):
    program = shutil.copy(shapes, tmp_path / HOSTILE_NAME)
    (tmp_path / "a:b,c").mkdir()
    report = audit(program, "steady", HOSTILE_NAME, env={"TMPDIR": tmp_path / "a:b,c"})
    assert report["command"][-1] == HOSTILE_NAME
    assert sites_in(report, "steady")[0]["path"][0]["module"] == str(program)
    text = clingctl("audit", program, "steady").stdout
    assert "\x1b" not in text and r"\x1b[31m\n\xff" in text


def test_a_child_in_another_folder_is_counted_under_a_relative_tmpdir(shapes, tmp_path):
    report = audit("env", "-C", "/", shapes, "steady", env={"TMPDIR": "."}, cwd=tmp_path)
    assert total(sites_in(report, "steady")) == 1000
