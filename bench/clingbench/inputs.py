"""Generators of the programs' inputs. Each yields the same text for the same count."""

import csv
import io
import itertools
import json
from collections.abc import Callable, Iterator
from random import Random
from typing import Any

Generator = Callable[[Random, int], Iterator[str]]


class Vocabulary:
    """Made-up words, drawn with Zipf's distribution as in natural text."""

    def __init__(self, random: Random, size: int) -> None:
        syllables = [c + v for c in "bdfghklmnprstvz" for v in "aeiou"]
        self.random = random
        self.words = [
            "".join(random.choices(syllables, k=random.randint(1, 5))) for _ in range(size)
        ]
        self.weights = list(itertools.accumulate(1 / rank for rank in range(1, size + 1)))

    def draw(self, count: int, separator: str = " ") -> str:
        return separator.join(self.random.choices(self.words, cum_weights=self.weights, k=count))


def skewed(random: Random, median: int) -> int:
    """A length of at least one: mostly near the median, now and then many times it."""
    return 1 + int(median * random.lognormvariate(0, 0.9))


def prose(random: Random, paragraphs: int) -> Iterator[str]:
    words = Vocabulary(random, 30_000)
    for _ in range(paragraphs):
        sentences = (words.draw(2 + skewed(random, 7)) for _ in range(skewed(random, 3)))
        yield ". ".join(sentences) + ".\n"


def prose_patch(random: Random, paragraphs: int) -> Iterator[str]:
    """A unified diff that changes every tenth paragraph of the prose of the same length."""
    yield "--- old\n+++ new\n"
    for number, line in enumerate(prose(random, paragraphs), 1):
        if number % 10 == 1:
            yield f"@@ -{number} +{number} @@\n-{line}+{line.upper()}"


def access_log(random: Random, lines: int) -> Iterator[str]:
    words, folders = Vocabulary(random, 20_000), Vocabulary(random, 60)
    agents = [f"Browser/{n}.0 ({words.draw(skewed(random, 5), '; ')})" for n in range(40)]
    for time in range(lines):
        host = skewed(random, lines // 20)
        url = "/" + folders.draw(random.randint(1, 3), "/")
        if random.random() < 0.5:
            url += f"?q={words.draw(skewed(random, 2), '+')}&page={skewed(random, 2)}"
        yield (
            f'10.{host >> 16}.{host >> 8 & 255}.{host & 255} [{time}] "GET {url}" '
            f"{random.choice((200, 200, 200, 304, 404))} {skewed(random, 9000)} "
            f'"{random.choice(agents)}"\n'
        )


def orders(random: Random, count: int) -> Iterator[dict[str, Any]]:
    words, cities, products = (Vocabulary(random, size) for size in (20_000, 300, 3000))
    for number in range(count):
        yield {
            "id": number,
            "customer": words.draw(2).title(),
            "city": cities.draw(1).title(),
            "tags": cities.draw(skewed(random, 1)).split(),
            "note": words.draw(skewed(random, 10)),
            "items": [
                {
                    "product": products.draw(1),
                    "quantity": skewed(random, 2),
                    "price": skewed(random, 1500),
                }
                for _ in range(skewed(random, 2))
            ],
        }


def orders_json(random: Random, count: int) -> Iterator[str]:
    yield json.dumps(list(orders(random, count)))


def orders_csv(random: Random, count: int) -> Iterator[str]:
    text = io.StringIO()
    columns = ["id", "customer", "city", "note", "product", "quantity", "price"]
    writer = csv.DictWriter(text, columns, extrasaction="ignore")
    writer.writeheader()
    writer.writerows(order | item for order in orders(random, count) for item in order["items"])
    yield text.getvalue()


def orders_xml(random: Random, count: int) -> Iterator[str]:
    yield "<orders>\n"
    for order in orders(random, count):
        yield '<order id="{id}" city="{city}"><customer>{customer}</customer>'.format(**order)
        for item in order["items"]:
            yield '<item product="{product}" quantity="{quantity}" price="{price}"/>'.format(**item)
        yield f"<note>{order['note']}</note></order>\n"
    yield "</orders>\n"


def path_conditions(random: Random, queries: int) -> Iterator[str]:
    """Bit-vector queries like a symbolic executor's: straight-line code, then a branch."""
    operators = ("bvadd", "bvsub", "bvxor", "bvand", "bvor", "bvlshr", "bvadd", "bvmul")
    for _ in range(queries):
        names = [f"in{n}" for n in range(12)]
        yield from (f"(declare-const {name} (_ BitVec 32))\n" for name in names)
        for step in range(16):
            a, b, c = random.sample(names[-8:], 3)
            value = f"({random.choice(operators)} {a} (_ bv{random.randrange(1, 24)} 32))"
            value = f"(ite (bvult {b} {c}) {value} (bvadd {a} {b}))"
            names.append(f"t{step}")
            yield f"(define-fun t{step} () (_ BitVec 32) {value})\n"
        yield f"(assert (bvule {names[-1]} {names[-2]}))\n(check-sat)\n(reset)\n"


def cxx_source(random: Random, records: int) -> Iterator[str]:
    """Record types, each kept in standard containers, sorted and printed."""
    for header in ("algorithm", "map", "memory", "string", "vector"):
        yield f"#include <{header}>\n"
    types = ("int", "double", "std::string", "std::vector<int>", "std::shared_ptr<long>")
    for n in range(records):
        fields = " ".join(f"{random.choice(types)} field{i};" for i in range(random.randint(2, 6)))
        yield f"""
struct Record{n} {{ std::string name; long key; {fields} }};
std::string report{n}(std::vector<Record{n}> records) {{
    std::sort(records.begin(), records.end(), [](auto &a, auto &b) {{ return a.key < b.key; }});
    std::map<std::string, std::vector<Record{n}>> groups;
    for (auto &record : records) groups[record.name].push_back(record);
    std::string text;
    for (auto &[name, group] : groups) text += name + std::to_string(group.size());
    return text;
}}
"""


def scene(random: Random, objects: int) -> Iterator[str]:
    yield "#version 3.7;\nglobal_settings { assumed_gamma 1 }\n"
    yield "camera { location <0, 14, -26> look_at 0 }\nlight_source { <20, 40, -30> rgb 1 }\n"
    yield "plane { y, -1 pigment { checker rgb 0.2 rgb 0.9 } }\n"
    for _ in range(objects):
        place = ", ".join(f"{random.uniform(*span):.3f}" for span in ((-15, 15), (0, 5), (-15, 15)))
        colour = ", ".join(f"{random.random():.2f}" for _ in range(3))
        yield (
            "difference { box { -0.2, 0.2 } sphere { 0, 0.25 } "
            f"pigment {{ rgb <{colour}> }} finish {{ reflection 0.3 phong 0.6 }} "
            f"rotate y * {random.randrange(90)} translate <{place}> }}\n"
        )


def go_game(random: Random, moves: int) -> Iterator[str]:
    """Commands of the Go Text Protocol: a few scattered stones, then the program plays on."""
    yield "boardsize 9\nclear_board\n"
    colours = itertools.cycle(("black", "white"))
    for column, row in random.sample(list(itertools.product("CDEFG", range(3, 8))), 6):
        yield f"play {next(colours)} {column}{row}\n"
    yield from (f"genmove {next(colours)}\n" for _ in range(moves))
    yield "quit\n"


def proteins(random: Random, count: int) -> Iterator[str]:
    """Sequences in FASTA format. One in ten is a relative of the first, whatever the count."""
    acids = "ACDEFGHIKLMNPQRSTVWY"
    ancestor = random.choices(acids, k=250)
    for number in range(count):
        if number % 10 == 0:
            sequence = [a if random.random() < 0.6 else random.choice(acids) for a in ancestor]
        else:
            sequence = random.choices(acids, k=30 + skewed(random, 200))
        yield f">protein{number}\n{''.join(sequence)}\n"
