"""The suites, in running order."""

from . import (
    browser,
    micro,
    patterns,
    pauses,
    profile,
    real,
    rebuilt,
    rule_sets,
    servers,
    trap,
    types,
)

SUITES = {
    "headline": real.HEADLINE,
    "second": real.SECOND,
    "alternating": real.ALTERNATING,
    "others": real.OTHERS,
    "micro": micro.ONE_THREAD,
    "threads": micro.TWO_THREADS,
    "patterns": patterns.PATTERNS,
    "start-up": micro.START,
    "pauses": pauses.PAUSES,
    "servers": servers.DEFAULT,
    "profile": profile.PROFILE,
    "browser": browser.BROWSER,
    "trap": trap.PROGRAMS,
    "trap-pair": trap.PAIR_COST,
    "trap-utilities": trap.UTILITY_COST,
    "trap-servers": servers.TRAP,
    "types": types.TYPES,
    "rule-sets": rule_sets.COST,
    "rebuilt": rebuilt.REBUILT,
}
