"""clingctl finds the code of functions, lines and modules, however the program was built."""

import random
import re
import shutil

import pytest
from clingctl.tool import clingctl
from harness import LANDING_PADS, need
from rules.steps import (
    PROGRAMS,
    assert_matches,
    build,
    flags_for,
    objects,
    place,
    plugin,
    run_with,
    slow,
    tool,
    warnings,
)

SYMBOLS = {"make_static": 500, "make_by_tail_call": 110, "make_with_constant": 130}
SYMBOLS |= {"make_rarely": 170, "inline_twice": 300}
EVERYTHING = SYMBOLS | {"make_inlined": 300, "mk": 3}
EVERYTHING |= {place("static"): 500, place("inlined"): 300, place("inlining"): 100}
EVERYTHING |= {place("tail"): 110, place("wrapped"): 190}


@pytest.mark.parametrize(
    "compiler, flags",
    [
        ("gcc", "-gdwarf-5"),
        ("gcc", "-gdwarf-4 -no-pie -fno-plt -gz"),
        ("gcc", "-O3 -flto"),
        ("clang-19", "-gdwarf-5 -ffunction-sections"),
        ("clang-19", "-gdwarf-4 -no-pie"),
        slow("gcc", "-O0"),
        slow("gcc", "-gsplit-dwarf"),
        slow("clang-19", "-gsplit-dwarf"),
        slow("gcc", "-Os -gdwarf-2"),
        slow("gcc", f"-gdwarf64 {LANDING_PADS}"),
        slow("gcc", "-g1 -fuse-ld=gold -ffunction-sections -Wl,--gc-sections"),
        slow("gcc", "-g3 -fno-merge-debug-strings"),
        slow("clang-19", "-O0"),
        slow("clang-19", "-gline-tables-only"),
        slow("clang-19", "-flto=thin -fuse-ld=lld"),
    ],
)
def test_functions_and_lines(compiler, flags):
    assert_matches(EVERYTHING, build("places.c", *flags.split(), cc=compiler))


def test_symbols_alone_give_functions_with_their_clones():
    program = build("places.c", "-g0")
    assert re.search(r"make_rarely\.cold.*make_with_constant\.constprop", tool("nm", program), re.S)
    assert_matches(SYMBOLS | {"make_rarely.cold": 170}, program)


def test_a_file_is_named_by_any_tail_of_its_path():
    line = place("static")
    good = [f"programs/{line}", f"./{line}", f"{PROGRAMS}/{line}"]
    result = run_with([*good, f"other/{line}", line[1:]], build("places.c"))
    assert list(objects(result.stderr).values()) == [500, 500, 500, 0, 0]
    assert len(warnings(result)) == 2


@pytest.mark.parametrize("compiler", ["g++", "clang++-19"])
def test_cxx_names_as_people_type_them(compiler):
    expected = {
        "shop::Cart::Cart": 1,
        "Cart::add": 2 + 4,
        "add(int)": 2,
        "shop::Cart::add(const char *) const": 4,
        "_ZN4shop4Cart3addEi": 2,
        "Cart::operator()": 8,
        "Cart::pay()": 16,
        "shop::Cart::label": 32,
        "shop::Cart::label[abi:cxx11]()": 32,
        "shop::make": 64 + 128,
        "make<...>(...)": 64 + 128,
        "void shop::make<int>()": 64,
        f"make<double> at {place('template', 'names.cpp')}": 128,
        "Shelf::fill": 256,
        "shop::Shelf<long>::fill": 256,
        "(anonymous namespace)::pay": 16 + 512,
        "::pay": 512,
    }
    assert_matches(expected, build("names.cpp", cc=compiler))


def test_an_overload_that_is_spelled_otherwise_covers_them_all_and_says_so():
    result = run_with(["Cart::add(int32_t)", "Basket::add"], build("names.cpp"))
    assert objects(result.stderr) == {"Cart::add(int32_t)": 6, "Basket::add": 0}
    first, second = warnings(result)
    assert "covers them all" in first and "cannot find the rule once:Basket::add" in second


def split_off(program, debug_file):
    debug_file.parent.mkdir(parents=True, exist_ok=True)
    tool("objcopy", "--only-keep-debug", "--compress-debug-sections=zlib", program, debug_file)
    tool("strip", program)


def by_build_id(folder, program):
    build_id = re.search(r"Build ID: (\w+)", tool("readelf", "-n", program))[1]
    return folder / ".build-id" / build_id[:2] / f"{build_id[2:]}.debug"


def test_a_debug_file_in_the_debug_dir(tmp_path):
    program = shutil.copy(build("places.c"), tmp_path)
    split_off(program, by_build_id(tmp_path / "symbols", program))
    (warning,) = warnings(run_with(["make_static"], program))
    assert "once:make_static" in warning and "no debug information" in warning
    assert_matches(EVERYTHING, program, flags=["--debug-dir", tmp_path / "symbols"])


def test_an_unstripped_copy_in_the_debug_dir(tmp_path):
    whole = build("places.c")
    tool("strip", "-o", tmp_path / whole.name, whole)
    assert_matches(EVERYTHING, tmp_path / whole.name, flags=["--debug-dir", whole.parent])


def test_a_debug_link_is_followed_only_to_the_same_build(tmp_path):
    program = shutil.copy(build("places.c"), tmp_path)
    split_off(program, tmp_path / "places.sym")
    tool("objcopy", "--add-gnu-debuglink=places.sym", program, cwd=tmp_path)
    assert_matches(EVERYTHING, program)
    split_off(shutil.copy(build("places.c", "-g0"), tmp_path / "other"), tmp_path / "places.sym")
    assert len(warnings(run_with(["make_static"], program))) == 1


def test_debug_information_that_dwz_has_moved_to_a_shared_file(tmp_path):
    one, other = (shutil.copy(build("places.c"), tmp_path / name) for name in ("one", "other"))
    tool(need("dwz"), "-m", tmp_path / "common", one, other)
    assert_matches(EVERYTHING, one)
    (tmp_path / "common").unlink()
    result = run_with(["make_static"], one)
    assert objects(result.stderr) == {"make_static": 500} and "is missing" in warnings(result)[0]


def test_a_shared_library_and_a_module_by_name_path_or_link(tmp_path):
    (tmp_path / "link").symlink_to(plugin())
    program = build("places.c", "-Wl,--no-as-needed", plugin())
    targets = ["make_in_library", place("library", "more_places.c"), "libmore.so", "./link"]
    assert_matches(dict.fromkeys(targets, 230), program, plugin(), cwd=tmp_path)


def test_a_plugin_is_searched_if_it_is_named_and_its_exports_work_anyway():
    command = [build("places.c"), plugin()]
    result = run_with(["make_in_library", "places_more"], *command)
    assert objects(result.stderr)["make_in_library"] == 0
    assert [" --module" in warning for warning in warnings(result)] == [True, True]
    assert_matches({"make_in_library": 230}, *command, flags=["--module", plugin()])


def test_a_child_program_is_searched_if_it_is_named():
    command = ["sh", "-c", 'exec "$0"', build("places.c")]
    assert_matches({"make_inlined": 300}, *command, flags=["--module", command[-1]])


@pytest.mark.parametrize(
    "target, flags, cause",
    [
        ("make_statik", [], "no such function or module"),
        ("places.c:1", [], "no code for that line"),
        (place("no_call"), [], "makes no call"),
        (f"main at {place('static')}", [], "not in that function"),
        ("make_static", ["-Wl,--build-id=none"], "no build id"),
    ],
)
def test_a_rule_that_is_not_found_is_named_and_the_rest_apply(target, flags, cause):
    result = run_with([target, "strdup"], build("places.c", *flags))
    (warning,) = warnings(result)
    assert f"once:{target}" in warning and cause in warning
    assert objects(result.stderr) == {target: 0, "strdup": 190}


@pytest.mark.parametrize("seed", [0, *map(slow, range(1, 12))])
def test_damaged_debug_information_never_ends_in_a_traceback(tmp_path, seed):
    program, chance = build("places.c", cc=("gcc", "clang-19")[seed % 2]), random.Random(seed)
    whole = program.read_bytes()
    start = int(re.search(r"\.debug_info +\w+ +\w+ (\w+)", tool("readelf", "-SW", program))[1], 16)
    flags = []
    for number in range(40):
        data = bytearray(whole)
        for _ in range(20):
            data[chance.randrange(start, len(data))] = chance.choice([0, 1, 0x7F, 0x80, 0xFF])
        (tmp_path / str(number)).write_bytes(data)
        flags += ["--module", tmp_path / str(number)]
    result = clingctl("rules", *flags, *flags_for(["make_inlined", place("inlining")]))
    assert "  code " in result.stdout


@pytest.mark.parametrize(
    "change, cause",
    [
        ("--remove-section=.debug_abbrev", "cannot be read"),
        ("--compress-debug-sections=zstd", "objcopy --compress-debug-sections=zlib"),
    ],
)
def test_with_unreadable_debug_information_symbols_still_serve(tmp_path, change, cause):
    tool("objcopy", change, build("places.c"), tmp_path / "places")
    result = run_with(["make_inlined", "make_static"], tmp_path / "places")
    assert objects(result.stderr) == {"make_inlined": 0, "make_static": 500}
    assert [cause in warning for warning in warnings(result)] == [True, True]


def test_without_libdw_symbols_still_serve(tmp_path):
    (tmp_path / "libdw.so.1").touch()
    without = {"LD_LIBRARY_PATH": tmp_path}
    result = run_with(["make_inlined", "make_static"], build("places.c"), env=without)
    assert objects(result.stderr) == {"make_inlined": 0, "make_static": 500}
    assert "install libdw1" in warnings(result)[0]
