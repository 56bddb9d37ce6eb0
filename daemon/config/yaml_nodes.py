"""YAML as a tree of text that knows its lines, with aliases and `<<` merges resolved.

PyYAML's own nodes take several times the memory, and its composer has no limits. This one counts
what the file would be if written out in full, so an alias that multiplies is refused unexpanded.
"""

import sys
from collections.abc import Iterator
from typing import Any

import msgspec
import yaml

DEEPEST = 20
LONGEST_TEXT = 1000  # Characters of one key or value.
LARGEST_SIZE = 128 << 20  # Characters, once written out. 50,000 usual models take a fifth of it.
PUNCTUATION = 8  # Characters that are counted for each key and value, beside its text.
MERGE = "<<"
NULL_TAG = "tag:yaml.org,2002:null"
NULL_WORDS = ("", "~", "null", "Null", "NULL")
NOT_A_MAPPING = "expected `key: value` pairs here, with a space after each colon"
TOO_LARGE = (
    f"written out in full, this would be over {LARGEST_SIZE >> 20} MiB. "
    "Look for aliases within aliases, or too large a `for_each`."
)

_Loader: Any = getattr(yaml, "CSafeLoader", yaml.SafeLoader)

type Keys = tuple[str, ...]


class Node(msgspec.Struct, gc=False):
    """Aliases share a node, so none is ever changed. None holds itself, which `gc` relies on."""

    line: int
    size: int  # Characters, once written out.


class Scalar(Node, gc=False):
    text: str
    is_null: bool


class Sequence(Node, gc=False):
    items: list[Node]


class Entry(msgspec.Struct, gc=False):
    key: Scalar
    value: Node


class Mapping(Node, gc=False):
    entries: dict[str, Entry]


class Problem(msgspec.Struct):
    line: int
    keys: Keys
    text: str


class Invalid(Exception):
    def __init__(self, *problems: Problem) -> None:
        self.problems = problems


def invalid(node: Node, keys: Keys, text: str) -> Invalid:
    return Invalid(Problem(node.line, keys, text))


def compose(text: bytes | str) -> Node | None:
    """None for an empty file. Raises Invalid, or yaml.YAMLError for its syntax."""
    return _Composer(yaml.parse(text, _Loader)).document()


def scalar(text: str, is_null: bool, line: int, keys: Keys) -> Scalar:
    if len(text) > LONGEST_TEXT:
        raise Invalid(Problem(line, keys, f"a text has {LONGEST_TEXT:,} characters at most"))
    # A fleet repeats the same few words.
    return Scalar(line, len(text) + PUNCTUATION, sys.intern(text), is_null)


def add_entry(entries: dict[str, Entry], key: Scalar, value: Node, keys: Keys) -> None:
    if earlier := entries.get(key.text):
        raise invalid(key, keys, f"{key.text!r} is already given on line {earlier.key.line}")
    entries[key.text] = Entry(key, value)


def merged(sources: Node, keys: Keys) -> dict[str, Entry]:
    """What `<<` takes from a mapping or a list of them, of which the first wins."""
    mappings = sources.items if isinstance(sources, Sequence) else [sources]
    entries: dict[str, Entry] = {}
    for source in reversed(mappings):
        if not isinstance(source, Mapping):
            raise invalid(source, keys, NOT_A_MAPPING)
        entries |= source.entries
    return entries


def mapping(entries: dict[str, Entry], line: int) -> Mapping:
    size = sum([entry.key.size + entry.value.size for entry in entries.values()])
    return Mapping(line, size + PUNCTUATION, entries)


class _Composer:
    def __init__(self, events: Iterator[Any]) -> None:
        self._events = events
        self._anchors: dict[str, Node | None] = {}  # None until the anchored node ends.
        self._size = 0

    def document(self) -> Node | None:
        root = None
        for event in self._events:
            if isinstance(event, yaml.DocumentStartEvent):
                if root is not None:
                    raise _refusal(event, (), "a second document starts here. Remove the `---`.")
                root = self._node(next(self._events), (), 1)
        return root

    def _node(self, event: Any, keys: Keys, depth: int) -> Node:
        if isinstance(event, yaml.AliasEvent):
            node = self._aliased(event, keys)
            self._count(node.size, event)
            return node
        line = event.start_mark.line + 1
        if isinstance(event, yaml.ScalarEvent):
            is_plain = event.implicit[0]
            is_null = event.value in NULL_WORDS if is_plain else event.tag == NULL_TAG
            node = scalar(event.value, is_null, line, keys)
            self._count(node.size, event)
        else:
            if depth > DEEPEST:
                raise _refusal(event, (), f"it is nested more than {DEEPEST} deep")
            if event.anchor:
                self._anchors[event.anchor] = None
            self._count(PUNCTUATION, event)
            if isinstance(event, yaml.SequenceStartEvent):
                node = self._sequence(line, keys, depth)
            else:
                node = self._mapping(line, keys, depth)
        if event.anchor:
            self._anchors[event.anchor] = node
        return node

    def _aliased(self, event: Any, keys: Keys) -> Node:
        name = event.anchor
        if name not in self._anchors:
            cure = "Quote a text that starts with *."
            raise _refusal(event, keys, f"there is no &{name:.60} above this alias. {cure}")
        if (node := self._anchors[name]) is None:
            raise _refusal(event, keys, f"*{name:.60} stands inside what it refers to")
        return node

    def _sequence(self, line: int, keys: Keys, depth: int) -> Sequence:
        items = []
        while not isinstance(event := next(self._events), yaml.SequenceEndEvent):
            items.append(self._node(event, keys, depth + 1))
        return Sequence(line, sum(item.size for item in items) + PUNCTUATION, items)

    def _mapping(self, line: int, keys: Keys, depth: int) -> Mapping:
        own: dict[str, Entry] = {}
        merges: list[Node] = []
        while not isinstance(event := next(self._events), yaml.MappingEndEvent):
            key = self._node(event, keys, depth + 1)
            if not isinstance(key, Scalar):
                raise invalid(key, keys, "a key must be plain text")
            value = self._node(next(self._events), (*keys, key.text), depth + 1)
            if key.text == MERGE:
                merges.append(value)
            else:
                add_entry(own, key, value, keys)
        if not merges:
            return mapping(own, line)
        inherited: dict[str, Entry] = {}
        for sources in reversed(merges):
            inherited |= merged(sources, keys)
        return mapping(inherited | own, line)

    def _count(self, size: int, event: Any) -> None:
        self._size += size
        if self._size > LARGEST_SIZE:
            raise _refusal(event, (), TOO_LARGE)


def _refusal(event: Any, keys: Keys, text: str) -> Invalid:
    return Invalid(Problem(event.start_mark.line + 1, keys, text))
