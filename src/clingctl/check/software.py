"""Well-known software that keeps objects from libcling, or needs more than the default policy."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ..elf import Elf
from ..files import map_file


class Advice(NamedTuple):
    reason: str
    remedy: str


class Switch(NamedTuple):
    """A variable that turns an inner allocator off. src/policy/audit/recorder.c saves these."""

    variable: str
    values: tuple[str, ...]
    proviso: str = ""


class RuleSet(NamedTuple):
    """A file of src/rule_sets, and the chief constructor that it names."""

    name: str
    constructor: str


class Software(NamedTuple):
    """It is known by a dynamic symbol that it defines, or by one that it imports and a `text`."""

    name: str
    symbol: str
    text: bytes = b""
    inner_allocator: str = ""  # one that recycles most of its objects
    switch: Switch | None = None
    remark: Advice | None = None
    rule_set: RuleSet | None = None

    def is_in(self, module: Elf) -> bool:
        if not self.text:
            return module.dynamic_symbols.defines(self.symbol)
        imports = module.dynamic_symbols.imports(self.symbol)
        return imports and map_file(module.path).find(self.text) >= 0

    def hides_objects(self, environment: Mapping[str, str]) -> bool:
        is_off = self.switch and environment.get(self.switch.variable) in self.switch.values
        return bool(self.inner_allocator) and not is_off

    @property
    def hidden(self) -> Advice:
        where = f"{self.inner_allocator}, where libcling cannot see them"
        remedy = "none: it has no switch, so only what it takes from malloc directly is protected"
        if self.switch:
            variable, values, proviso = self.switch
            remedy = f"set {variable}={values[0]} in the program's environment{proviso}"
        return Advice(f"{self.name} recycles objects in {where}", remedy)

    def rule_advice(self, rules: str) -> Advice | None:
        """Its rule set, unless the text of the rules in force has the same constructor."""
        if not self.rule_set or self.rule_set.constructor in rules:
            return None
        return Advice(
            f"{self.name} has one constructor for many classes, so those of one size share memory",
            f"run it with --rules {self.rule_set.name} to give them one-time memory",
        )


PYTHON_SWITCH = Switch("PYTHONMALLOC", ("malloc", "malloc_debug"), ", and avoid -E and -I")
PYTHON = Software(
    "Python",
    "PyObject_Malloc",
    inner_allocator="its own allocator",
    switch=PYTHON_SWITCH,
    rule_set=RuleSet("python", "PyType_GenericAlloc"),
)
NUMPY_CACHE = (
    "keeps the freed data of arrays under 1 KiB in a small-array cache, and gives it to the next "
    "array of that size, whatever its type"
)
NUMPY = Software("NumPy", "PyInit__multiarray_umath", remark=Advice(f"NumPy {NUMPY_CACHE}", ""))
KNOWN = (
    PYTHON,
    Software(
        "PHP",
        "_emalloc",
        inner_allocator="its own allocator",
        switch=Switch("USE_ZEND_ALLOC", ("0",)),
        rule_set=RuleSet("php", "zend_objects_new"),
    ),
    Software(
        "WebKit",
        "JSGlobalContextCreate",
        inner_allocator="its own allocator",
        switch=Switch("Malloc", ("1",)),
    ),
    Software(
        "memcached",
        "event_base_loop",
        text=b"slab_reassign_running",
        inner_allocator="its own slab allocator, which holds every item",
    ),
    Software(
        "PostgreSQL",
        "AllocSetContextCreateInternal",
        inner_allocator="its memory contexts (palloc)",
    ),
    Software(
        "nginx",
        "ngx_create_pool",
        remark=Advice(
            "nginx carves the objects of a request or connection from its own pools (ngx_palloc); "
            "libcling sees only whole blocks, so one that is reused may hold other types",
            "",
        ),
    ),
    NUMPY,
    Software(
        "redis",
        "zmalloc_get_allocator_info",
        remark=Advice(
            "redis asks jemalloc for the allocator_* metrics of INFO, so under libcling they go "
            "stale, and active defragmentation has nothing to go by",
            "watch used_memory and used_memory_rss instead",
        ),
    ),
)


def among(modules: Sequence[Elf]) -> list[Software]:
    return [software for software in KNOWN if any(map(software.is_in, modules))]
