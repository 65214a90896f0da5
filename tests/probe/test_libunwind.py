"""The private libunwind brings nothing into the process, and either kind is checked before use."""

import re
import struct

import emulator
import pytest
from harness import BUILD, EMULATED, LIBRARY, MACHINE, ROOT, need, run, unwinder
from packages.steps import LIBRARY_ONLY, step
from support.cases import GLIBC, SHARED, SITE, Binary, Program, figures

PROBED = Program(__file__, "probed.c", "warm.c")
WARNING = "cling: libunwind cannot read libcling's own frames"
ARM_MARKS = "BTI, PAC, (GCS|<unknown: 4>)"
PT_GNU_EH_FRAME = 0x6474E550


@pytest.fixture
def private():
    if unwinder()["kind"] != "private":
        pytest.skip("this build uses the system's libunwind")


def needed(library):
    names = re.findall(r"NEEDED.*\[(.*)\]", step("readelf", "-d", library))
    return {name for name in names if not name.startswith("ld-linux")}


def assert_warns_once_and_plants_nothing(*preload):
    result = SITE.run(PROBED, "warm_a_site", preload=preload)
    assert (result.returncode, figures(result)["planted"]) == (0, 0)
    assert result.stderr.startswith(WARNING) and result.stderr.count("\n") == 1


def test_the_library_needs_only_libc(private):
    assert needed(LIBRARY) == {"libc.so.6"}


def test_the_private_libunwind_is_marked_as_fit_for_shadow_stacks(private):
    notes = step("readelf", "-n", BUILD / "src/site/libunwind/libunwind.a")
    assert re.search("SHSTK" if MACHINE == "x86_64" else ARM_MARKS, notes)


@pytest.mark.parametrize("soname", ["liblzma.so.5", "libunwind.so.8", "libgcc_s.so.1"])
def test_a_plugin_gets_its_own_copy_of_a_system_library(private, tmp_path, soname):
    own = Binary(__file__, "bundled.c", flags=[*SHARED, f"-Wl,-soname,{soname}"]).path
    (tmp_path / soname).symlink_to(own)
    beside = "-Wl,-rpath,$ORIGIN,--disable-new-dtags"  # ahead of any LD_LIBRARY_PATH
    plugin = Binary(__file__, "bundled.c", flags=[*SHARED, "-DPLUGIN", own, beside])
    (tmp_path / "plugin.so").write_bytes(plugin.path.read_bytes())
    for heap in (GLIBC, SITE):
        heap.check(PROBED, "load_a_plugin", tmp_path / "plugin.so")


@emulator.runs_a_tool
def test_the_unwinder_makes_no_system_call_at_start_up_or_later(private, tmp_path):
    log = tmp_path / "trace"
    strace = [need("strace"), "-qq", "-o", log, f"-ELD_PRELOAD={LIBRARY}"]
    assert GLIBC.check(*strace, PROBED, "warm_a_site")["planted"] > 0
    assert not re.findall("pipe2|mincore|msync|rt_sigprocmask|RLIMIT_NOFILE", log.read_text())


def test_it_says_so_when_it_cannot_read_its_own_frames(tmp_path):
    image = bytearray(LIBRARY.read_bytes())
    start, size, count = struct.unpack_from("<Q14xHH", image, 32)
    for header in range(start, start + size * count, size):
        if struct.unpack_from("<I", image, header) == (PT_GNU_EH_FRAME,):
            struct.pack_into("<I", image, header, 0)
    (tmp_path / "libcling.so").write_bytes(image)
    assert_warns_once_and_plants_nothing(tmp_path / "libcling.so")


@pytest.fixture
def system_libunwind():
    if run([need("pkg-config"), "libunwind-generic"], preload=None).returncode != 0:
        pytest.skip("libunwind-dev is not installed")


def test_the_systems_libunwind_works_and_a_mismatched_one_is_named(system_libunwind, tmp_path):
    chosen = ["-Dprivate_libunwind=disabled", "-Doptimization=1", "-Ddebug=false", *LIBRARY_ONLY]
    chosen += [f"--cross-file={BUILD}/cross.ini"] if EMULATED else []
    assert "a plugin's own copies" in step("meson", "setup", tmp_path, ROOT, *chosen)
    step("meson", "compile", "-C", tmp_path, "cling:shared_library")
    library = tmp_path / "libcling.so"
    assert f"libunwind-{MACHINE}.so.8" in needed(library)
    assert SITE.check(PROBED, "warm_a_site", preload=library)["planted"] > 0
    mismatched = Binary(__file__, "mismatched_unwinder.c", flags=SHARED).path
    assert_warns_once_and_plants_nothing(library, mismatched)


@emulator.runs_a_tool
def test_a_build_with_no_access_to_the_source_says_why_and_goes_on(system_libunwind, tmp_path):
    (tmp_path / "apt.conf").write_text('Dir::Etc::SourceList "-"; Dir::Etc::SourceParts "-";\n')
    env = {"APT_CONFIG": tmp_path / "apt.conf", "XDG_CACHE_HOME": tmp_path}
    output = step("meson", "setup", tmp_path / "auto", ROOT, *LIBRARY_ONLY, env=env)
    assert re.search("WARNING: Using the system's shared libunwind.*build-libunwind: ", output)
    insisting = [need("meson"), "setup", tmp_path / "strict", ROOT, "-Dprivate_libunwind=enabled"]
    assert "could not be built" in run(insisting, preload=None, env=env).stdout
