"""The real programs: each is a function from a scale to a command, about a second's work at 1."""

from collections.abc import Callable

from . import inputs
from .command import Command
from .workspace import BENCH, Workspace, find_program

Program = Callable[[Workspace, float], Command]


def script(name: str) -> str:
    return str(BENCH / "workloads" / name)


def perl(space: Workspace, scale: float) -> Command:
    log = space.input(inputs.access_log, 45_000 * scale, ".log")
    return Command([find_program("perl"), script("log_report.pl"), log], {"PERL_HASH_SEED": "1"})


def python_script(name: str, data: str) -> Command:
    settings = {"PYTHONMALLOC": "malloc", "PYTHONHASHSEED": "1"}
    return Command([find_program("python3"), "-S", script(name), data], settings)


def python(space: Workspace, scale: float) -> Command:
    return python_script(
        "order_report.py", space.input(inputs.orders_json, 10_000 * scale, ".json")
    )


def python_many_types(space: Workspace, scale: float) -> Command:
    return python_script("many_types.py", space.input(inputs.prose, 1500 * scale, ".txt"))


def lua(space: Workspace, scale: float) -> Command:
    text = space.input(inputs.prose, 2500 * scale, ".txt")
    return Command([find_program("lua5.4"), script("text_model.lua"), text])


def sqlite(space: Workspace, scale: float) -> Command:
    sales = space.input(inputs.orders_csv, 30_000 * scale, ".csv")
    steps = [f".import --csv '{sales}' sales", f".read '{script('order_report.sql')}'"]
    return Command([find_program("sqlite3"), "-bail", ":memory:", *steps])


def jq(space: Workspace, scale: float) -> Command:
    orders = space.input(inputs.orders_json, 8000 * scale, ".json")
    return Command([find_program("jq"), "-c", "-f", script("order_report.jq"), orders])


def xalan(space: Workspace, scale: float) -> Command:
    orders = space.input(inputs.orders_xml, 15_000 * scale, ".xml")
    return Command([find_program("Xalan"), orders, script("order_report.xsl")])


def z3(space: Workspace, scale: float) -> Command:
    return Command([find_program("z3"), space.input(inputs.path_conditions, 12 * scale, ".smt2")])


def gxx(space: Workspace, scale: float) -> Command:
    source = space.input(inputs.cxx_source, 3 * scale, ".cc")
    return Command([find_program("g++"), "-std=c++17", "-O1", "-S", "-o", "-", source])


def clang(space: Workspace, scale: float) -> Command:
    source = space.input(inputs.cxx_source, 3 * scale, ".cc")
    return Command([find_program("clang++-19"), "-std=c++17", "-O1", "-S", "-o", "-", source])


def php_script(name: str, data: str) -> Command:
    return Command([find_program("php"), "-n", script(name), data], {"USE_ZEND_ALLOC": "0"})


def php(space: Workspace, scale: float) -> Command:
    return php_script("order_report.php", space.input(inputs.orders_json, 12_000 * scale, ".json"))


def php_many_types(space: Workspace, scale: float) -> Command:
    return php_script("many_types.php", space.input(inputs.prose, 3000 * scale, ".txt"))


def xsltproc(space: Workspace, scale: float) -> Command:
    orders = space.input(inputs.orders_xml, 10_000 * scale, ".xml")
    return Command([find_program("xsltproc"), script("order_report.xsl"), orders])


def cmake(space: Workspace, scale: float) -> Command:
    text = space.input(inputs.prose, 700 * scale, ".txt")
    return Command([find_program("cmake"), f"-DINPUT={text}", "-P", script("text_index.cmake")])


def povray(space: Workspace, scale: float) -> Command:
    scene = space.input(inputs.scene, 10_000 * scale, ".pov")
    size = [f"+W{round(320 * scale**0.5)}", f"+H{round(240 * scale**0.5)}"]
    return Command(
        [find_program("povray"), f"+I{scene}", "+O-", "+FP", "+WT1", "-D", "-V", *size],
        volatile=rb"(?m)^# .*$",
    )


def gnugo(space: Workspace, scale: float) -> Command:
    game = space.input(inputs.go_game, 10 * scale, ".gtp")
    return Command([find_program("gnugo"), "--mode", "gtp", "--seed", "1"], stdin=game)


def hmmer(space: Workspace, scale: float) -> Command:
    query = space.input(inputs.proteins, 1, ".fasta")
    database = space.input(inputs.proteins, 10_000 * scale, ".fasta")
    return Command([find_program("phmmer"), "--cpu", "0", query, database], volatile=rb"(?m)^# .*$")


HEADLINE: dict[str, Program] = {
    "perl": perl,
    "python3": python,
    "lua5.4": lua,
    "sqlite3": sqlite,
    "jq": jq,
    "Xalan": xalan,
    "z3": z3,
    "g++": gxx,
}
SECOND: dict[str, Program] = {"php": php, "xsltproc": xsltproc, "cmake": cmake}
OTHERS: dict[str, Program] = {"povray": povray, "gnugo": gnugo, "hmmer": hmmer}
