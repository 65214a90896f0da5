"""clingctl audit --load, on whole, edited and damaged files."""

import json
import random
import shutil
import struct
from pathlib import Path

import pytest
from clingctl.tool import assert_refused, audit, build, clingctl, clingctl_on_each, weak_spots
from harness import run

# Written by libcling at commit 3bdd280. samples/README.md has the commands.
SAMPLES = Path(__file__).parent / "samples"


@pytest.fixture(scope="module")
def document():
    return audit(build("shapes.c", "-O0"), "wrappers", "sizes")


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    """The part in use of the file that the library writes."""
    path = tmp_path_factory.mktemp("recording") / "audit"
    variables = {"CLING_RULES": "once:libc.so.6\ncontext:records"}
    run([build("records.c"), "descriptors", "tail_calls"], f"audit_path={path}", env=variables)
    with open(path, "rb") as file:
        start = file.read(65536)
    return start[: struct.unpack_from("<Q", start, 16)[0]]


def test_a_saved_audit_shows_the_same_with_the_program_gone(tmp_path):
    program, saved = shutil.copy(build("shapes.c", "-O0"), tmp_path / "app"), tmp_path / "saved"
    first = clingctl("audit", "--save", saved, program, "wrappers", "sizes")
    program.unlink()
    assert clingctl("audit", "--load", saved).stdout == first.stdout != ""
    assert clingctl("audit", "--load", saved, "--json").stdout == saved.read_text()
    assert clingctl("audit", "--load", saved, "--fail-under", "90").returncode == 1


def test_a_share_that_equals_the_threshold_passes(document, tmp_path):
    site = document["sites"][0] | {"end": "plain", "one_time": 0}
    sites = [site | {"allocations": n, "size_classes": c} for n, c in [(161, 1), (839, 9)]]
    processes = [document["processes"][0] | {"allocations": 1000}]
    (tmp_path / "saved").write_text(json.dumps(document | {"sites": sites, "processes": processes}))
    for threshold, status in [("16.1", 0), ("16.11", 1)]:
        result = clingctl("audit", "--load", tmp_path / "saved", "--fail-under", threshold)
        assert result.returncode == status


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_it_survives_being_rewritten_by_other_tools(document, tmp_path, encoding):
    text = json.dumps(document | {"comment": "from a later release"}, sort_keys=True, indent="\t")
    (tmp_path / "saved").write_text(text, encoding, newline="\r\n")
    assert json.loads(clingctl("audit", "--json", "--load", tmp_path / "saved").stdout) == document


@pytest.mark.parametrize(
    "change, cause",
    [
        (lambda d: d.update(version=2), "version 2; this clingctl reads version 1"),
        (lambda d: d.update(format="other"), "not an audit"),
        (lambda d: d.pop("sites"), "audit has no 'sites'"),
        (lambda d: d["sites"].pop(0), "do not add up"),
        (lambda d: d["sites"][0].update(path=[]), "sites[0].path is empty"),
        (lambda d: d["sites"][0].update(end=[]), "sites[0].end is not one of"),
        (lambda d: d["sites"][0].update(bytes="1"), "sites[0].bytes is not a whole number"),
        (lambda d: d["sites"][0].update(resizes=-1), "sites[0].resizes is not a whole number"),
    ],
)
def test_a_wrong_field_is_named(document, tmp_path, change, cause):
    edited = json.loads(json.dumps(document))
    change(edited)
    (tmp_path / "saved").write_text(json.dumps(edited))
    assert_refused(clingctl("audit", "--load", tmp_path / "saved"), cause)


def test_a_missing_truncated_or_foreign_file_gets_one_line(document, recording, tmp_path):
    assert_refused(clingctl("audit", "--load", tmp_path / "file"), "No such file")
    assert_refused(clingctl("audit", "--load", tmp_path), "holds no file")
    for contents, cause in {
        b"": "not an audit",
        b"\x7fELF\xff": "not an audit",
        b"[" * 100_000: "not an audit",
        json.dumps(document).encode()[:-20]: "truncated",
        recording[:20]: "truncated",
        recording[:-8]: "truncated",
        recording[:8] + b"\x03" + recording[9:]: "version 3",
    }.items():
        (tmp_path / "file").write_bytes(contents)
        assert_refused(clingctl("audit", "--load", tmp_path / "file"), cause)


def test_a_damaged_recording_never_gives_a_traceback(recording, tmp_path):
    seeded = random.Random(1)
    for index in range(100):
        damaged = bytearray(recording)
        for _ in range(4):
            damaged[seeded.randrange(12, len(damaged))] = seeded.choice([0, 1, 255])
        (tmp_path / str(index)).write_bytes(damaged)
    result = clingctl_on_each(["audit", "--symbolizer=true", "--load", "{}"], tmp_path.iterdir())
    assert "truncated or damaged" in result.stderr and "Verdict" in result.stdout


def contains(new, old):
    """Whether all that the old JSON says is in the new."""
    if isinstance(old, dict):
        return all(key in new and contains(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(contains, new, old))
    return new == old


def test_the_json_of_the_first_release_opens_whole_and_serves_as_a_baseline():
    saved = SAMPLES / "audit-1.json"
    old = json.loads(saved.read_text())
    for spot in old["verdict"]["weak_spots"]:
        del spot["remedy"]
    assert contains(json.loads(clingctl("audit", "--json", "--load", saved).stdout), old)
    assert "types:     not sampled" in clingctl("audit", "--load", saved).stdout
    shapes = build("shapes.c", "-O0")
    audit(shapes, "wrappers", "sizes", "arena", flags=["--baseline", saved])
    audit(build("records.c"), "descriptors", flags=["--baseline", saved], status=1)


def test_a_recording_of_the_first_release_opens_whole():
    old = json.loads((SAMPLES / "audit-1.json").read_text())
    new = json.loads(clingctl("audit", "--json", "--load", SAMPLES / "audit-1.bin").stdout)
    for site in old["sites"]:
        for frame in site["path"] + site["callers"]:
            del frame["locations"]  # the program is not here
    assert contains(new["sites"], old["sites"]) and contains(new["processes"], old["processes"])
    assert (
        weak_spots(new)["many_sizes"]["allocations"] == weak_spots(old)["many_sizes"]["allocations"]
    )
