"""-fcling=context: one identity and one pool for each call path."""

import json
from collections import defaultdict
from itertools import combinations

import pytest
from compiler.rebuild import BOTH, CONTEXT, cases_of, driver, passes, rebuild
from harness import BUILD, run

ONE_TIME = 1
BUILDS = {"O0": (CONTEXT, "-O0"), "O2": (CONTEXT, "-O2"), "O2+nullify": (BOTH, "-O2")}
each_build = pytest.mark.parametrize("flags", BUILDS.values(), ids=BUILDS)


class Paths:
    """What a program of paths.h printed, by true call path."""

    def __init__(self, *command, options=""):
        self.identities, self.addresses = defaultdict(set), defaultdict(list)
        for line in passes(*command, options=options).stdout.splitlines():
            path, identity, address = line.split()
            self.identities[path].add(int(identity))
            self.addresses[path].append(address)

    def one_time(self):
        return {path for path, found in self.identities.items() if min(found) & ONE_TIME}

    def share(self, one, other):
        return bool(set(self.addresses[one]) & set(self.addresses[other]))

    def check_exact(self):
        assert all(len(found) == 1 for found in self.identities.values())
        assert len(set().union(*self.identities.values())) == len(self.identities)

    def check_apart(self):
        assert not [pair for pair in combinations(self.addresses, 2) if self.share(*pair)]
        for path, addresses in self.addresses.items():
            assert len(addresses) < 40 or len(set(addresses)) < len(addresses), f"{path} leaks"


def graph(flags, options=""):
    return Paths(rebuild("paths.c", *flags, cases=False), options=options)


@each_build
def test_each_path_has_its_own_identity_and_memory(flags):
    paths = graph(flags)
    in_cycle = {start + rest for start in "bB" for rest in ("c.", "cfg.", "cfgc.", "cfgcfg.")}
    assert set(paths.identities) == in_cycle | {
        "d.",
        "dl.",
        "ad.",
        "adl.",
        "a1.",
        "a2.",
        "x.",
        "y.",
    }
    paths.check_exact()
    paths.check_apart()


@each_build
def test_only_paths_in_no_loop_are_one_time(flags):
    assert graph(flags).one_time() == {"a1.", "a2."}


def test_the_site_policy_can_still_be_chosen_and_mixes_the_paths():
    assert graph(BUILDS["O2"], options="policy=site").share("x.", "y.")


def test_the_audit_counts_a_rebuilt_program_and_leaves_its_paths_apart(tmp_path):
    paths = graph(BUILDS["O2+nullify"], options=f"audit_path={tmp_path}/%p")
    paths.check_apart()
    shown = run([BUILD / "clingctl", "audit", "--json", "--load", tmp_path], preload=None).stdout
    counted = [site for site in json.loads(shown)["sites"] if site["largest"] == 256]
    assert sum(site["allocations"] for site in counted) == sum(map(len, paths.addresses.values()))


def test_a_walk_of_the_stack_cannot_tell_deep_paths_apart():
    assert graph(["-O2"], options="policy=context").share("x.", "y.")


def test_such_a_program_uses_the_context_policy():
    program = rebuild("paths.c", *BUILDS["O2"], cases=False)
    assert " policy=context\n" in passes(program, options="stats=1").stderr


@each_build
@pytest.mark.parametrize(
    "case", [c for c in cases_of("detours.cpp") if c not in ("deep_recursion", "threads")]
)
def test_identities_stay_exact(case, flags):
    paths = Paths(rebuild("detours.cpp", *flags), case)
    assert len(paths.identities) >= 2
    paths.check_exact()
    paths.check_apart()
    # Each case is itself called from code that was not rebuilt.
    assert not paths.one_time()


def test_threads_on_one_path_share_its_identity_but_no_memory():
    paths = Paths(rebuild("detours.cpp", *BUILDS["O2"]), "threads")
    assert len(set().union(*paths.identities.values())) == 1
    paths.check_apart()


def test_deep_recursion_has_a_bounded_number_of_identities():
    paths = Paths(rebuild("detours.cpp", *BUILDS["O2"]), "deep_recursion")
    assert len(paths.identities) > 4000
    assert 16 < len(set().union(*paths.identities.values())) <= 2**7


def doubling_calls(levels):
    """A program with 2**levels paths."""
    text = "#include <stdlib.h>\nvoid *volatile kept;\n"
    text += "static void level0(void) { kept = malloc(8); }\n"
    for level in range(1, levels + 1):
        call = f"level{level - 1}();"
        text += f"static void level{level}(void) {{ {call} if (!kept) {call} }}\n"
    return text + f"int main(void) {{ level{levels}(); }}\n"


@pytest.mark.parametrize(("levels", "fits"), [(44, True), (48, False), (80, False)])
def test_too_many_paths_are_reported_at_build_time(tmp_path, levels, fits):
    command = [driver(), CONTEXT, "-x", "c", "-", "-o", tmp_path / "program"]
    result = run(command, preload=None, input=doubling_calls(levels))
    if fits:
        assert result.returncode == 0, result.stderr
        passes(tmp_path / "program")
    else:
        assert result.returncode != 0
        assert "too many call paths for an identity of 48 bits" in result.stderr
