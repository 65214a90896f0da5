"""scripts/spec-cpu run, against a stand-in harness."""

import re
from pathlib import Path

import pytest
from harness import LIBRARY, ROOT, compile_program, need, run

PROGRAMS = Path(__file__).parent / "programs"
RATE, SPEED = "901.alpha_r", "902.beta_s"


class Kit:
    def __init__(self, folder, harness="runcpu"):
        need("time")
        self.root, self.output = folder / "kit", folder / "output"
        self.benchmarks = self.root / "benchspec" / ("CPU" if harness == "runcpu" else "CPU2006")
        for name in ("bin", "config"):
            (self.root / name).mkdir(parents=True)
        (self.root / "bin" / harness).symlink_to(PROGRAMS / "harness.py")
        (self.root / "shrc").write_text('export SPEC="$PWD" PATH="$PWD/bin:$PATH"\n')
        self.config = self.root / "config" / "mine.cfg"

    def add(self, name, *flags):
        (self.benchmarks / name).mkdir(parents=True)
        program = compile_program(PROGRAMS / "benchmark.c", flags=flags)
        (self.benchmarks / name / "exe").symlink_to(program)

    def run(self, config, *benchmarks, library=None, options=()):
        self.config.write_text(config)
        library = library or compile_program(PROGRAMS / "greedy.c", flags=["-shared", "-fPIC"])
        command = [ROOT / "scripts/spec-cpu", "run", "--library", library, "--output", self.output]
        command += [*options, self.root, "mine", "--noreportable", *benchmarks]
        return run(command, preload=None)

    def said(self, name):
        return (self.benchmarks / name / "run/run_base_ref_test.0000/err").read_text().splitlines()


@pytest.fixture
def kit(tmp_path):
    kit = Kit(tmp_path)
    kit.add(RATE)
    kit.add(SPEED)
    return kit


def ratios(result, name):
    match = re.search(rf"(?m)^{name} +([\d.]+) +([\d.]+)", result.stdout)
    assert match, result.stdout + result.stderr
    return float(match[1]), float(match[2])


@pytest.mark.parametrize(("harness", "name"), [("runcpu", SPEED), ("runspec", "903.gamma")])
def test_ratios_are_the_preload_over_the_system(tmp_path, harness, name):
    kit = Kit(tmp_path, harness)
    kit.add(name)
    result = kit.run("", name)
    assert result.returncode == 0, result.stderr
    assert 2.3 < ratios(result, name)[1] < 3
    assert ratios(result, "geometric mean") == ratios(result, name)
    assert result.stderr.count("Building") == 1


def test_libcling_is_recognised_and_gets_its_options_in_the_second_run_only(kit):
    result = kit.run("", RATE, library=LIBRARY, options=["--options", "zero=1"])
    assert result.returncode == 0, result.stderr
    assert kit.said(RATE) == ["mark= options=", "mark= options=zero=1"]
    assert re.search(rf"{SPEED} +not run in both", result.stdout)


def test_a_mistyped_option_is_refused_before_the_first_run(kit):
    result = kit.run("", RATE, library=LIBRARY, options=["--options", "policy=onec"])
    assert result.returncode == 2 and "bad value 'onec' for policy" in result.stderr
    assert not kit.output.exists()


def test_the_config_is_untouched_and_its_binaries_are_kept(kit):
    config = "default:\nsubmit = $command\n__HASH__\nchecksums\n"
    result = kit.run(config, RATE)
    assert result.returncode == 0, result.stderr
    assert kit.config.read_text() == config
    assert "Building" not in result.stderr


def test_nothing_is_left_in_the_config_folder_after_an_error(kit):
    result = kit.run("", "999.unknown")
    assert result.returncode == 2
    assert "runcpu exited 1 with no CSV result" in result.stderr
    assert list(kit.config.parent.iterdir()) == [kit.config]
    assert kit.config.read_text() == ""


@pytest.mark.parametrize(
    "config",
    [
        "default:\nsubmit = env MARK=mine $command\nuse_submit_for_speed = 0",
        "submit = M=mine; env MARK=\\$M \\\n ${command}",
        "default:\nsubmit0 = export MARK=mine\nsubmit1 = $command",
        'submit = <<EOT\necho "$command" > job\nMARK=mine sh job\nEOT',
        "include: submit.inc",
    ],
)
def test_the_users_submit_line_stays_in_effect(kit, config):
    (kit.config.parent / "submit.inc").write_text("default:\nsubmit = env MARK=mine $command\n")
    result = kit.run(config, RATE, SPEED)
    assert result.returncode == 0, result.stderr
    for name in (RATE, SPEED):
        assert kit.said(name) == ["mark=mine options="] * 2
        assert ratios(result, name)[1] > 2


def test_a_submit_line_for_one_benchmark_stays_with_it(kit):
    result = kit.run(f"{RATE}:\nsubmit = env MARK=mine $command", RATE, SPEED)
    assert result.returncode == 0, result.stderr
    assert (kit.said(RATE)[1], kit.said(SPEED)[1]) == ("mark=mine options=", "mark= options=")


def test_results_are_found_under_output_root(kit, tmp_path):
    assert ratios(kit.run(f"output_root = {tmp_path}/elsewhere", RATE), RATE)[1] > 2


@pytest.mark.parametrize(
    ("flag", "cause"), [("-static", "statically linked"), ("-DOWN_MALLOC", "malloc of its own")]
)
def test_a_benchmark_that_does_not_use_the_library_is_an_error(kit, flag, cause):
    kit.add("904.odd_r", flag)
    result = kit.run("", RATE, "904.odd_r")
    assert (result.returncode, result.stdout) == (2, "")
    error = result.stderr.splitlines()[-1]
    assert "904.odd_r" in error and cause in error and RATE not in error


def test_a_library_that_the_loader_refuses_is_an_error(kit):
    result = kit.run("", RATE, library=kit.root / "shrc")
    assert result.returncode == 2
    assert f"was not loaded as the malloc of {RATE}" in result.stderr


def test_a_submit_line_that_bypasses_the_wrapper_is_an_error(kit):
    result = kit.run("submit = ../../exe > out", RATE)
    assert result.returncode == 2
    assert f"ran {RATE} (base) without the wrapper" in result.stderr


def test_a_system_run_that_already_has_the_library_is_an_error(kit):
    result = kit.run(f"preENV_LD_PRELOAD = {LIBRARY}", RATE, library=LIBRARY)
    assert result.returncode == 2
    assert "the system run already used" in result.stderr


def test_a_benchmark_that_fails_under_the_preload_is_named_and_not_averaged(kit):
    kit.add("904.odd_r", "-DFAILS_UNDER_PRELOAD")
    result = kit.run("", RATE, "904.odd_r")
    assert result.returncode == 1
    assert re.search(r"904.odd_r +failed \(RE\) in the preload run", result.stdout)
    assert ratios(result, "geometric mean") == ratios(result, RATE)


def test_a_folder_that_is_no_installation_is_refused(tmp_path):
    result = run([ROOT / "scripts/spec-cpu", "run", tmp_path, "mine", "intrate"], preload=None)
    assert result.returncode == 2
    assert "is not a SPEC CPU installation" in result.stderr
