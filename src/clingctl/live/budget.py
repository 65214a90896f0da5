"""The address budgets of the policies that never reuse an address."""

from typing import NamedTuple

from .library import Library
from .settings import Settings

KINDS = ("small", "large")


class Budget(NamedTuple):
    objects: str  # small or large
    used: int
    size: int
    is_spent: bool  # and the library has gone on under policy=site

    @property
    def share(self) -> float:
        return 1.0 if self.is_spent or self.used >= self.size else self.used / self.size

    def seconds_left(self, rate: float | None) -> float | None:
        """At so many bytes a second. None if that says nothing, or if it will never run out."""
        if self.share == 1:
            return 0.0
        return (self.size - self.used) / rate if rate else None


def _size(library: Library, option: int, is_large: bool, other_used: int) -> int:
    """As budget_size in src/pool/budget.c."""
    most = library.value("capacity") // (4 if is_large else 2)
    if option:
        return min(option, most + most // 4)
    half = min(library.value("address_limit"), library.value("data_limit")) // 2
    return min(most, half - min(max(other_used, half // 4), half // 2))


def read_budgets(library: Library, settings: Settings) -> list[Budget]:
    """Both budgets; none in a process that nothing holds to them."""
    if not settings.has_one_time_policy and not library.value("trapping"):
        return []
    used = [library.value(f"{kind}_used") for kind in KINDS]
    option = int(settings.options["address_budget"])
    return [
        Budget(
            kind,
            used[index],
            _size(library, option, kind == "large", used[1 - index]),
            bool(library.value(f"{kind}_spent")),
        )
        for index, kind in enumerate(KINDS)
    ]
