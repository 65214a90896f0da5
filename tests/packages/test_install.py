"""What `meson install` lays down, tried after the prefix has been moved."""

import json
import re
import shutil

import pytest
from harness import BUILD, ROOT, need, run
from packages.steps import (
    CONSUMER,
    assert_clingctl_protects,
    assert_rules_work,
    compile_consumer,
    only,
    step,
)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("install")
    step("meson", "install", "-C", BUILD, "--no-rebuild", "--destdir", folder / "stage")
    options = json.loads((BUILD / "meson-info/intro-buildoptions.json").read_text())
    configured = next(option["value"] for option in options if option["name"] == "prefix")
    return (folder / "stage" / configured.lstrip("/")).rename(folder / "moved")


def pkg_config(prefix):
    return {"PKG_CONFIG_PATH": only(prefix, "cling.pc").parent}


def loader_path(prefix):
    return {"LD_LIBRARY_PATH": only(prefix, "libcling.so.1").parent}


def test_clingctl_uses_the_library_beside_it(prefix, tmp_path):
    assert_clingctl_protects(prefix, tmp_path)
    assert_rules_work(prefix, tmp_path)


def test_no_package_of_clingctl_would_have_its_bytecode_installed():
    sources = ROOT / "src/clingctl"
    listed = re.search(r"foreach package : (.*)", (sources / "meson.build").read_text())[1]
    for package in sources.glob("*/**/__init__.py"):
        assert f"'{package.parent.relative_to(sources)}'" in listed


def test_clingctl_works_through_a_link_and_under_a_name_with_spaces(prefix, tmp_path):
    spaced = shutil.copytree(prefix, tmp_path / "it's a prefix", symlinks=True)
    assert_clingctl_protects(spaced, tmp_path)
    (tmp_path / "link").symlink_to(spaced / "bin/clingctl")
    assert step(tmp_path / "link", "run", tmp_path / "unlinked") == "kept apart\n"


def test_clingctl_never_runs_a_command_without_the_library(prefix, tmp_path):
    copy = shutil.copytree(prefix, tmp_path / "a:b", symlinks=True)
    result = run([copy / "bin/clingctl", "run", "echo", "ran"], preload=None)
    assert (result.returncode, result.stdout) == (2, "") and "':'" in result.stderr
    copy = copy.rename(tmp_path / "copy")
    only(copy, "libcling.so.1").unlink()
    result = run([copy / "bin/clingctl", "run", "echo", "ran"], preload=None)
    assert (result.returncode, result.stdout) == (2, "") and "No such file" in result.stderr


def test_pkg_config_survives_as_needed_where_a_bare_flag_does_not(prefix, tmp_path):
    arguments = [f"--define-variable=prefix={prefix}", "--cflags", "--libs", "cling"]
    flags = step("pkg-config", *arguments, env=pkg_config(prefix)).split()
    program = compile_consumer(tmp_path / "linked", *flags)
    assert step(program, env=loader_path(prefix)) == "kept apart\n"
    program = compile_consumer(tmp_path / "bare", *(f for f in flags if "-Wl," not in f))
    assert step(program, env=loader_path(prefix)) == "reused\n"


def test_meson_links_through_pkg_config(prefix, tmp_path):
    moved = re.sub("^prefix=.*", f"prefix={prefix}", only(prefix, "cling.pc").read_text())
    (tmp_path / "cling.pc").write_text(moved)
    step("meson", "setup", tmp_path / "build", CONSUMER, env={"PKG_CONFIG_PATH": tmp_path})
    step("ninja", "-C", tmp_path / "build")
    assert step(tmp_path / "build/consumer") == "kept apart\n"


def test_cmake_survives_as_needed_and_checks_the_version(prefix, tmp_path):
    version = step(prefix / "bin/clingctl", "--version").split()[1]
    configure = ["-GNinja", "-S", CONSUMER, "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}"]
    step("cmake", *configure, f"-DWANTED_VERSION={version}", env={"LDFLAGS": "-Wl,--as-needed"})
    step("cmake", "--build", tmp_path)
    assert step(tmp_path / "consumer") == "kept apart\n"
    too_new = run([need("cmake"), *configure, "-DWANTED_VERSION=99"], preload=None)
    assert too_new.returncode != 0 and f"version: {version}" in too_new.stderr


def test_the_man_pages_are_well_formed_and_list_every_option(prefix):
    pages = [only(prefix, "clingctl.1"), only(prefix, "libcling.7")]
    assert step("mandoc", "-Tlint", "-Wwarning", *pages) == ""
    names = re.findall(r"^cling:   (\w+)=", run(["true"], "help=1").stderr, re.M)
    assert re.findall(r"^\.BI (\w+)= ", pages[1].read_text(), re.M) == names != []
