"""What the audit's verdict weighs, and what it refuses to say."""

import pytest
from clingctl.tool import audit, build, clingctl, weak_spots


def test_a_few_blocks_that_hold_most_bytes_lead_the_verdict_and_fail_the_threshold():
    command = [build("records.c"), "slabs", "direct_calls"]
    verdict = audit(*command)["verdict"]
    assert verdict["percent"] == 99.9 and verdict["percent_by_bytes"] == 0
    assert verdict["arena_bytes"] == 4 << 20 < verdict["peak_bytes"]
    result = clingctl("audit", "--fail-under", "90", *command)
    assert result.stdout.startswith("Verdict: 0.0% by bytes, and 99.9% of 4,004 allocations, are")
    assert result.returncode == 1 and "0.0% of the bytes are outside arenas" in result.stderr


def test_too_little_to_judge_is_said_and_fails_any_threshold():
    command = ["sh", "-c", "exit 0"]
    assert audit(*command)["verdict"]["too_little_to_judge"]
    result = clingctl("audit", "--fail-under", "0", "--", *command)
    assert result.stdout.startswith("Verdict: too little to judge") and "%" not in result.stdout
    assert result.returncode == 1 and "too little to judge" in result.stderr


def test_many_sites_that_were_never_classified_are_too_little(tmp_path):
    calls = "free(malloc(16));\n" * 600
    (tmp_path / "cold.c").write_text(f"#include <stdlib.h>\nint main(void) {{\n{calls}}}\n")
    verdict = audit(build(tmp_path / "cold.c", "-O0"))["verdict"]
    assert (verdict["allocations"], verdict["judged_allocations"]) == (600, 0)
    assert verdict["too_little_to_judge"]


@pytest.mark.parametrize("flags", [[], ["-s"]], ids=" ".join)
def test_the_end_of_the_stack_is_not_missing_unwind_information(flags):
    program = build("records.c", *flags)
    report = audit(program, "stack_ends", "lookalikes", flags=["-o", "probe=0"])
    ends = [site["path"][-1] for site in report["sites"] if len(site["path"]) > 2]
    assert any(frame["module"] == str(program) for frame in ends)  # _start
    assert any("/libc.so" in frame["module"] for frame in ends)  # clone3
    assert "no_unwind_information" not in weak_spots(report)
    assert all(site["end"] != "no_unwind_information" for site in report["sites"])
