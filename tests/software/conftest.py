import pytest

pytest.register_assert_rewrite("software.trial", "software.servers")
