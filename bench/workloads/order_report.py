"""Loads orders into objects, indexes their notes, and writes them out in three formats."""

import collections
import csv
import dataclasses
import hashlib
import io
import json
import pickle
import sys
from xml.etree import ElementTree


@dataclasses.dataclass
class Item:
    product: str
    quantity: int
    price: int


@dataclasses.dataclass
class Order:
    id: int
    customer: str
    city: str
    tags: list[str]
    note: str
    items: list[Item]


def load(path: str) -> list[Order]:
    with open(path) as file:
        records = json.load(file)
    return [Order(**r | {"items": [Item(**item) for item in r["items"]]}) for r in records]


def index(orders: list[Order]) -> str:
    postings = collections.defaultdict(list)
    pairs: collections.Counter[tuple[str, str]] = collections.Counter()
    for order in orders:
        words = order.note.title().split()
        pairs.update(zip(words, words[1:], strict=False))
        for position, word in enumerate(words):
            postings[word].append((order.id, position))
    return json.dumps([sorted(postings.items()), pairs.most_common(1000)])


def as_csv(orders: list[Order]) -> str:
    text = io.StringIO()
    rows = [(o.city, o.customer, i.product, i.quantity * i.price) for o in orders for i in o.items]
    csv.writer(text).writerows(sorted(rows))
    return text.getvalue()


def as_xml(orders: list[Order]) -> str:
    root = ElementTree.Element("orders")
    for order in orders:
        element = ElementTree.SubElement(root, "order", id=str(order.id), city=order.city)
        element.text = f"{order.customer}: {', '.join(order.tags)}"
    return ElementTree.tostring(root, encoding="unicode")


def main() -> None:
    orders = pickle.loads(pickle.dumps(load(sys.argv[1])))
    for step in (index, as_csv, as_xml):
        print(step.__name__, hashlib.md5(step(orders).encode()).hexdigest())


if __name__ == "__main__":
    main()
