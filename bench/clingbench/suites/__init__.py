"""The suites, in running order."""

from . import browser, micro, profile, real, rebuilt, servers, trap

SUITES = {
    "headline": real.HEADLINE,
    "alternating": real.ALTERNATING,
    "others": real.OTHERS,
    "micro": micro.ONE_THREAD,
    "threads": micro.TWO_THREADS,
    "start-up": micro.START,
    "servers": servers.DEFAULT,
    "profile": profile.PROFILE,
    "browser": browser.BROWSER,
    "trap": trap.PROGRAMS,
    "trap-pair": trap.PAIR_COST,
    "trap-utilities": trap.UTILITY_COST,
    "trap-servers": servers.TRAP,
    "rebuilt": rebuilt.REBUILT,
}
