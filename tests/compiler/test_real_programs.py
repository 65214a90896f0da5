"""Programs from Debian's source packages, rebuilt with each flag, pass their own tests."""

import pytest
from clingbench.errors import Unavailable
from clingbench.rebuilt import recipes
from clingbench.workspace import Workspace
from harness import BUILD


@pytest.mark.full
@pytest.mark.parametrize("variant", ["nullify", "context"])
@pytest.mark.parametrize("name", recipes.RECIPES)
def test_a_rebuilt_program_passes_its_own_tests(name, variant):
    try:
        recipes.check(Workspace(BUILD), name, variant)
    except Unavailable as reason:
        pytest.skip(str(reason))
