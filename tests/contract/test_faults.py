"""Each misuse aborts with one line that names the fault, the address and, if known, the site."""

import re
import signal

import pytest
from contract.binaries import CONTRACT
from harness import need, run
from support.cases import SITE, figures

# An object's size, and how many its site has made before it.
OBJECTS = {
    "small_first": (48, 0),
    "small_pooled": (48, 500),
    "medium_pooled": (20_000, 20),
    "large_first": (100_000, 0),
    "large_pooled": (100_000, 20),
}
CASES = [parameter.values[0] for parameter in CONTRACT.cases("faults.c")]
SITE_SUFFIX = r"(?: \(site (?P<module>\S+)\+(?P<offset>0x[0-9a-f]+)\))?"
# What policy=trap adds for a freed object; tests/trap looks at that.
TRAP_DETAILS = r", at offset 0 in an object of \d+ bytes|(?<=\n)cling:   .*\n"

each_object = pytest.mark.parametrize("kind", OBJECTS)
each_function = pytest.mark.parametrize("function", ["free", "realloc"])


def each_case(prefix):
    return pytest.mark.parametrize("case", [case for case in CASES if case.startswith(prefix)])


def check_aborts(result, fault, rest=SITE_SUFFIX):
    assert result.returncode == -signal.SIGABRT, result.stderr
    address = figures(result)["address"]
    line = re.sub(TRAP_DETAILS, "", result.stderr)
    match = re.fullmatch(f"cling: {fault} {address:#x}{rest}\n", line)
    assert match, f"expected '{fault} {address:#x}', not: {result.stderr}"
    return match


@each_case("free_")
@each_object
def test_a_double_free_aborts(cling, case, kind):
    check_aborts(cling.run(CONTRACT, case, *OBJECTS[kind]), "double free of")


@each_case("realloc_")
@each_object
def test_realloc_of_freed_memory_aborts(cling, case, kind):
    check_aborts(cling.run(CONTRACT, case, *OBJECTS[kind]), "realloc of freed pointer")


@each_case("interior_")
@each_object
@each_function
def test_an_interior_pointer_aborts(cling, case, kind, function):
    result = cling.run(CONTRACT, case, *OBJECTS[kind], function)
    check_aborts(result, f"{function} of interior pointer")


@each_case("never_issued_")
@each_function
def test_a_pointer_that_was_never_issued_aborts(cling, case, function):
    result = cling.run(CONTRACT, case, *OBJECTS["small_pooled"], function)
    check_aborts(result, f"{function} of never-issued pointer")


@each_case("foreign_")
@each_function
def test_a_foreign_pointer_aborts(cling, case, function):
    result = cling.run(CONTRACT, case, *OBJECTS["small_first"], function)
    check_aborts(result, f"{function} of foreign pointer", rest=r"\W.*RTLD_DEEPBIND.*")


@pytest.mark.parametrize("case", ["free_twice", "realloc_freed_to_a_larger_size"])
@each_object
def test_the_message_leads_to_the_function_that_allocated(case, kind):
    result = SITE.run(CONTRACT, case, *OBJECTS[kind])
    site = check_aborts(result, "(?:double free of|realloc of freed pointer)")
    assert site["module"] and site["module"].endswith(CONTRACT.path.name), result.stderr
    place = run([need("addr2line"), "-f", "-e", CONTRACT, site["offset"]], preload=None)
    assert place.stdout.splitlines()[0] == "make_object"


@each_object
@each_function
def test_a_sigabrt_handler_can_allocate_after_a_fault(cling, kind, function):
    result = cling.run(CONTRACT, "allocate_in_the_abort_handler", *OBJECTS[kind], function)
    assert result.returncode == 0, result.stderr
    assert figures(result)["handled"] == signal.SIGABRT
    assert (
        result.stderr.startswith("cling: ")
        and re.sub(TRAP_DETAILS, "", result.stderr).count("\n") == 1
    )
