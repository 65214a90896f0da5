"""Each way to get libcling protects a program, with the source and build trees gone."""

import shutil

import pytest
from harness import MACHINE, ROOT, need, run, unwinder
from packages.steps import (
    CONSUMER,
    LIBRARY_ONLY,
    assert_clingctl_protects,
    assert_rules_work,
    commit_copy,
    compile_consumer,
    only,
    step,
)


def test_the_debian_package(tmp_path):
    need("dpkg-shlibdeps")
    source = commit_copy(tmp_path / "source")
    package = step(source / "scripts/build-deb", tmp_path / "out").strip()
    shutil.rmtree(source)

    depends = [d.split()[0] for d in step("dpkg-deb", "-f", package, "Depends").split(",")]
    is_private = unwinder()["kind"] == "private"
    assert set(depends) - {"libc6", "python3"} == (
        set() if is_private else {"libgcc-s1", "libunwind8"}
    )
    assert ("libunwind (= " in step("dpkg-deb", "-f", package, "Static-Built-Using")) == is_private
    for entry in step("dpkg-deb", "--contents", package).splitlines():
        mode, owner, *_ = entry.split()
        assert owner == "root/root" and (mode[0] == "l" or "w" not in mode[4:]), entry

    root = tmp_path / "root"
    step("dpkg-deb", "--raw-extract", package, root)
    step("md5sum", "--check", "DEBIAN/md5sums", cwd=root)
    assert ("libunwind" in (root / "usr/share/doc/libcling/copyright").read_text()) == is_private
    assert_clingctl_protects(root / "usr", tmp_path)
    assert_rules_work(root / "usr", tmp_path)
    by_name = {
        "LD_PRELOAD": "libcling.so.1",
        "LD_LIBRARY_PATH": root / f"usr/lib/{MACHINE}-linux-gnu",
    }
    assert step(tmp_path / "unlinked", env=by_name) == "kept apart\n"


@pytest.mark.full
def test_the_compilers_debian_package_works_beside_the_librarys(tmp_path):
    need("dpkg-shlibdeps"), need("llvm-config-19")
    source, root = commit_copy(tmp_path / "source"), tmp_path / "root"
    library = step(source / "scripts/build-deb", tmp_path).strip()
    compiler = step(source / "scripts/build-deb", "--compiler", tmp_path).strip()
    shutil.rmtree(source)

    depends = {d.split()[0] for d in step("dpkg-deb", "-f", compiler, "Depends").split(",")}
    assert depends >= {"libcling", "clang-19", "lld-19"}
    files = [set(step("dpkg-deb", "--vextract", p, root).split()) for p in (library, compiler)]
    assert all(name.endswith("/") for name in files[0] & files[1])

    program, flags = tmp_path / "program", ["-O2", "-fcling=nullify,context"]
    step(root / "usr/bin/cling-cc", *flags, ROOT / "tests/release/program.c", "-o", program)
    assert step(program, "paths") == "reused=1 shared=0\n"
    assert "use of invalidated pointer" in run([program, "dangle"], preload=None).stderr


@pytest.mark.full
def test_the_source_tarball(tmp_path):
    source = commit_copy(tmp_path / "source")
    step("meson", "setup", "build", *LIBRARY_ONLY, cwd=source)
    step("meson", "dist", "-C", "build", "--no-tests", cwd=source)
    step("tar", "-xf", only(source / "build/meson-dist", "*.tar.xz"), cwd=tmp_path)
    shutil.rmtree(source)

    (unpacked,) = tmp_path.iterdir()
    prefix = tmp_path / "prefix"
    step("meson", "setup", "build", f"--prefix={prefix}", *LIBRARY_ONLY, cwd=unpacked)
    step("meson", "install", "-C", "build", cwd=unpacked)
    shutil.rmtree(unpacked)

    assert_clingctl_protects(prefix, tmp_path)
    package = only(prefix, "cling.pc")
    flags = step("pkg-config", "--cflags", "--libs", package).split()
    program = compile_consumer(tmp_path / "linked", *flags, f"-Wl,-rpath,{package.parents[1]}")
    assert step(program) == "kept apart\n"


@pytest.mark.full
def test_a_meson_subproject_with_the_manuals_wrap_file(tmp_path):
    source = commit_copy(tmp_path / "source")
    project = shutil.copytree(CONSUMER, tmp_path / "project")
    manual = (ROOT / "docs/deployment.md").read_text()
    wrap = manual[manual.index("[wrap-git]") :].split("```")[0]
    (project / "subprojects").mkdir()
    wrap = wrap.replace("URL-OF-THE-REPOSITORY", source.as_uri())
    (project / "subprojects/libcling.wrap").write_text(wrap)

    step("meson", "setup", "build", "--wrap-mode=forcefallback", cwd=project)
    shutil.rmtree(source)
    step("meson", "compile", "-C", "build", cwd=project)
    assert step(project / "build/consumer") == "kept apart\n"
