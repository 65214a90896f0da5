"""The suites, in running order."""

from . import real

SUITES = {
    "headline": real.HEADLINE,
    "alternating": real.ALTERNATING,
    "others": real.OTHERS,
}
