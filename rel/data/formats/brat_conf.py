"""What a brat corpus says of its relations: the order of their roles, and which are symmetric."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from rel.parsers.textfile import numbered_lines

Roles = tuple[str, str]
CONF = "annotation.conf"


class Declared(NamedTuple):
    roles: dict[str, Roles]
    symmetric: set[str]


class Conventions:
    """`written` gives the label and roles of each relation in the corpus, if they are needed."""

    def __init__(self, written: Callable[[], Iterable[tuple[str, Roles]]]) -> None:
        self._written = written
        self._declared: dict[Path, Declared] = {}
        self._reported: set[str] = set()

    def declared(self, folder: Path) -> Declared:
        if folder not in self._declared:
            conf = nearest_conf(folder)
            self._declared[folder] = _read_conf(conf) if conf else Declared({}, set())
        return self._declared[folder]

    def is_reversed(self, label: str, roles: Roles, folder: Path) -> bool:
        """By their numbers, else by `annotation.conf`, else as the corpus mostly writes them."""
        if {role.lower() for role in roles} == {"arg1", "arg2"}:
            return roles[0].lower() == "arg2"
        if roles[0] == roles[1]:
            return False
        if set(order := self.declared(folder).roles.get(label, ())) == set(roles):
            return roles != order
        counts = self._counts[label, frozenset(roles)]
        usual = max(counts, key=counts.__getitem__, default=roles)
        if len(counts) > 1 and label not in self._reported:
            self._reported.add(label)
            logging.getLogger("rel").warning(
                "%s: the roles of %r come in both orders, and %s is taken as e1. To choose, list "
                "them in %s.",
                folder, label, usual[0], CONF,
            )  # fmt: skip
        return roles != usual

    @cached_property
    def _counts(self) -> dict[tuple[str, frozenset[str]], Counter[Roles]]:
        counts: dict[tuple[str, frozenset[str]], Counter[Roles]] = defaultdict(Counter)
        for label, roles in self._written():
            counts[label, frozenset(roles)][roles] += 1
        return counts


def nearest_conf(folder: Path) -> Path | None:
    """brat too looks in the folders above."""
    folder = folder.resolve()
    return next((f / CONF for f in (folder, *folder.parents) if (f / CONF).is_file()), None)


def _read_conf(path: Path) -> Declared:
    declared, section = Declared({}, set()), ""
    for _, line in numbered_lines(path):
        label, *arguments = line.replace(",", " ").split() or ["#"]
        if label.startswith("["):
            section = label.lower()
        elif section == "[relations]" and not label.startswith("#"):
            label = label.lstrip("!")
            roles = [
                a.partition(":")[0].rstrip("?*+") for a in arguments if re.match(r"[^<].*:", a)
            ]
            if len(roles) == 2:
                declared.roles.setdefault(label, (roles[0], roles[1]))
            if re.search(r"<REL-TYPE>:\s*(\w+-)*symmetric", line):
                declared.symmetric.add(label)
    return declared
