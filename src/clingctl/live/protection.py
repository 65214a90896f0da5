"""What the library's own state says of the protection: where it is not what was asked for."""

from collections.abc import Iterator

from ..check.findings import POOLS_OFF, Finding, Level
from ..terminal import counted
from .budget import Budget
from .library import Library
from .settings import Settings

NEARLY_SPENT = 0.9
MORE_ADDRESSES = "restart it, with a larger address_budget or ulimit -v if either is set"


def policy_in_force(settings: Settings, budgets: list[Budget]) -> str:
    words = f"policy={settings.policy}"
    if settings.rules:
        words += f" with {counted(len(settings.rules), 'rule')}"
    if settings.options["collect"]:
        words += " with collect=1"
    if not settings.options["pools"]:
        words += " with pools=0"
    if spent := [budget.objects for budget in budgets if budget.is_spent]:
        words += f", now policy=site for {' and '.join(spent)} objects"
    return words


def _partly(reason: str, remedy: str) -> Finding:
    return Finding(Level.PARTLY_PROTECTED, reason, remedy)


def _of_settings(settings: Settings) -> Iterator[Finding]:
    if not settings.options["pools"]:
        yield POOLS_OFF
    correct = "correct that and restart it"
    for complaint in settings.rejected:
        yield _partly(f"a setting was ignored: {complaint}", correct)
    if more := settings.rejected_count - len(settings.rejected):
        yield _partly(f"it also ignored {counted(more, 'other setting')}", correct)
    demoted = any(
        rule.text.startswith("trap:") and rule.policy != "trap" for rule in settings.rules
    )
    if demoted or settings.policy != settings.options["policy"]:
        reason = "trapping could not be started, so policy=once has taken its place"
        yield _partly(reason, "see what the library printed at start-up")
    for rule in settings.rules:
        if rule.is_stale:
            reason = f"the rule {rule.text} is for another build, and does not apply to this one"
            yield _partly(reason, "make the file of rules again with `clingctl rules`")


def _of_budgets(library: Library, settings: Settings, budgets: list[Budget]) -> Iterator[Finding]:
    for budget in budgets:
        name = f"the address budget for {budget.objects} objects"
        if budget.is_spent:
            yield _partly(f"{name} has run out, so their memory is reused again", MORE_ADDRESSES)
        elif budget.share >= NEARLY_SPENT:
            reason = f"{name} is {int(100 * budget.share)}% spent"
            if not settings.has_one_time_policy:
                reason += ", and sampling ends with it"
            elif settings.options["on_exhaustion"] == "fail":
                reason += ", and allocations beyond it fail"
            yield Finding(Level.PROTECTED, reason, "")
    if failures := library.value("failed_scans"):
        reason = f"{counted(failures, 'scan')} of the collector failed and reclaimed nothing"
        yield Finding(Level.PROTECTED, reason, "")
    if library.value("too_large"):
        reason = "an object was too large for the address budget, and got policy=site"
        yield _partly(reason, MORE_ADDRESSES)
    if count := library.value("+untrapped_objects"):
        reason = f"trap_mappings ran out, so {counted(count, 'object')} got one-time memory only"
        yield Finding(Level.PROTECTED, reason, "")


def shortfalls(library: Library, settings: Settings, budgets: list[Budget]) -> list[Finding]:
    return [*_of_settings(settings), *_of_budgets(library, settings, budgets)]
