"""The allocators that are compared, and how a command is put on one."""

import platform
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from .command import Command
from .errors import BenchError, Unavailable
from .workspace import find_program

BASELINE = "glibc"
CONTROL = "control"

MACHINE = platform.machine()
PEERS = {
    "mimalloc": f"{MACHINE}-linux-gnu/libmimalloc.so.2",
    "jemalloc": f"{MACHINE}-linux-gnu/libjemalloc.so.2",
    "tcmalloc": f"{MACHINE}-linux-gnu/libtcmalloc_minimal.so.4",
    "scudo": f"llvm-19/lib/clang/19/lib/linux/libclang_rt.scudo_standalone-{MACHINE}.so",
    "efence": "libefence.so.0",
}
PEER_SETTINGS = {
    # Electric Fence keeps freed pages inaccessible only when asked to.
    "efence": {"EF_PROTECT_FREE": "1", "EF_ALLOW_MALLOC_0": "1", "EF_ALIGNMENT": "16"},
}
OURS = {
    "cling": "",
    "no-unwind": "unwind_depth=0",
    "one-pool": "pools=0",
    "context": "policy=context",
    "once": "policy=once",
    "collect": "policy=once:collect=1",
    "sample": "sample=5000",
    "trap": "policy=trap",
}
NAMES = [BASELINE, CONTROL, *PEERS, "valgrind", *OURS]


@dataclass(frozen=True)
class Contender:
    name: str
    env: Mapping[str, str] = field(default_factory=dict)
    prefix: tuple[str, ...] = ()

    def apply(self, command: Command) -> Command:
        argv = [*self.prefix, *command.argv]
        return replace(command, argv=argv, env={**command.env, **self.env})


def preloading(name: str, library: Path, options: str = "") -> Contender:
    settings = {"CLING_OPTIONS": options} if options else PEER_SETTINGS.get(name, {})
    return Contender(name, {"LD_PRELOAD": str(library.resolve()), **settings})


def parse(text: str, libcling: Path) -> Contender:
    """A contender from one of NAMES, NAME=PATH[:OPTIONS] or NAME=cling:OPTIONS."""
    name, is_custom, definition = text.partition("=")
    if is_custom:
        path, _, options = definition.partition(":")
        library = libcling if path == "cling" else Path(path)
        if not name or name in (BASELINE, CONTROL):
            raise BenchError(f"contender '{text}' needs a name of its own before the '='")
        if not library.is_file():
            raise BenchError(f"contender '{name}': there is no library at {library}")
        return preloading(name, library, options)
    if name in (BASELINE, CONTROL):
        return Contender(name)
    if name == "valgrind":
        return Contender(name, prefix=(find_program("valgrind"), "-q", "--trace-children=yes"))
    if name in OURS:
        if not libcling.is_file():
            raise BenchError(f"{libcling} is not built (meson setup build; meson compile -C build)")
        return preloading(name, libcling, OURS[name])
    if name in PEERS:
        library = Path("/usr/lib", PEERS[name])
        if not library.is_file():
            raise Unavailable(f"{library} is not installed (bench/run --install)")
        return preloading(name, library)
    raise BenchError(f"unknown contender '{name}' (known: {', '.join(NAMES)}; or NAME=PATH)")
