"""Short seeded runs of the libFuzzer targets. CLING_FUZZ_SECONDS=N gives each N seconds instead."""

import os
import re

from harness import run
from internal.builds import HERE, SOURCE, instrumented, internal_sources

SECONDS = int(os.environ.get("CLING_FUZZ_SECONDS", "0"))


def fuzz(program, folder, runs, *flags, options=""):
    # In fork mode each stretch gets a new process, so the model's record does not grow for ever.
    length = ["-fork=1", f"-max_total_time={SECONDS}"] if SECONDS else ["-seed=1", f"-runs={runs}"]
    command = [program, *length, "-ignore_ooms=0", "-ignore_timeouts=0", *flags, folder]
    result = run(command, options, preload=None, cwd=folder, timeout=SECONDS + 600)
    assert result.returncode == 0, result.stderr[-6000:]
    return int(re.findall(r"cov: (\d+)", result.stderr)[-1])


def test_operation_sequences(policy, tmp_path):
    sources = [*internal_sources(), HERE / "fuzz" / "operations.c"]
    program = instrumented("fuzz-operations", sources, "fuzzer,undefined")
    flags = ["-max_len=256", "-len_control=0"]
    assert (
        fuzz(program, tmp_path, 40 if policy == "trap" else 200, *flags, options=f"policy={policy}")
        > 500
    )


def test_the_options_parser(tmp_path):
    sources = [HERE / "fuzz" / "options.c", SOURCE / "os" / "options.c", SOURCE / "base" / "text.c"]
    program = instrumented("fuzz-options", sources, "fuzzer,address,undefined", link_flags=[])
    names = re.findall(r"^[A-Z]+\((\w+),", (SOURCE / "os/options.def").read_text(), re.MULTILINE)
    for name in names:
        (tmp_path / name).write_text(f"{name}=1:{name}='once',{name}=18446744073709551615K")
    (tmp_path / "long").write_text("log_path=" + "x" * 1023)
    assert fuzz(program, tmp_path, 20_000, "-max_len=1200") > 100


def test_the_rules_parser(tmp_path):
    names = ["rule/parse.c", "os/options.c", "base/text.c"]
    sources = [HERE / "fuzz" / "rules.c", *(SOURCE / name for name in names)]
    program = instrumented("fuzz-rules", sources, "fuzzer,address,undefined", link_flags=[])
    seed = "\ufeffversion 1\r\nonce : a.c:1 # why\n code 0aF1 0x1-0x2f,0x30 lib a.so\ntrap:b\r"
    (tmp_path / "seed").write_text(seed)
    assert fuzz(program, tmp_path, 20_000, "-max_len=200") > 100
