"""Dependency schemes: telling them apart, and rules that turn UD into the other two."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from rel.parsers.schemes.conll08 import stanford_to_conll08
from rel.parsers.schemes.nodes import read_nodes
from rel.parsers.schemes.stanford_basic import ud_to_stanford
from rel.parsers.tree import Tree
from rel.weights.errors import UserError

SCHEMES = ("ud", "sb", "conll08")


def _labels(names: str) -> frozenset[str]:
    return frozenset(names.split())


COMMON = _labels(
    "advcl advmod amod appos aux auxpass cc ccomp conj cop csubj csubjpass dep det discourse dobj "
    "expl goeswith iobj mark mwe neg nsubj nsubjpass parataxis punct reparandum root vocative xcomp"
)
LABELS = {  # in lower case, without subtypes
    "ud": COMMON
    | _labels(
        "acl case clf compound dislocated fixed flat foreign list name nmod nummod obj obl orphan "
        "remnant"
    ),
    "sb": COMMON
    | _labels(
        "abbrev acomp complm infmod nn npadvmod num number partmod pcomp pobj poss possessive "
        "preconj predet prep prt purpcl quantmod rcmod rel tmod vmod"
    ),
    "conll08": _labels(
        "adv amod appo bnf conj coord dep dir dtv ext extr gap hmod hyph im lgs loc mnr name nmod "
        "obj oprd p pmod posthon prd prn prp prt put root sbj sub suffix title tmp vc voc"
    ),
    "clearnlp": COMMON  # spaCy's English models: heads much as in Stanford Basic
    | _labels(
        "acl acomp agent attr case compound dative intj meta nmod npadvmod nummod oprd pcomp pobj "
        "poss preconj predet prep prt quantmod relcl"
    ),
}
MIN_KNOWN = 0.98  # of the arcs


def convert(tree: Tree, scheme: str) -> Tree:
    """Give a UD tree (version 1 or 2) the heads and labels of `scheme`. Tags help, if present."""
    if scheme not in SCHEMES:
        raise UserError(f"unknown scheme {scheme!r}; choose from {', '.join(SCHEMES)}")
    if scheme == "ud":
        return tree
    nodes = read_nodes(tree)
    ud_to_stanford(nodes)
    if scheme == "conll08":
        stanford_to_conll08(nodes)
    heads = [node.head.position for node in nodes]
    return replace(tree, heads=heads, deprels=[node.label for node in nodes])


def detect_scheme(trees: Iterable[Tree], expected: str | None = None) -> str:
    """The scheme that knows most of the labels; in a tie the `expected` one, or else `ud`.

    `other` if none knows enough of them, and `unlabelled` if the arcs have no real labels.
    """
    counts = Counter(label for tree in trees for label in tree.deprels)
    if counts and counts.keys() <= {"dep", "_"}:
        return "unlabelled"
    bare = [(label.lower().split(":")[0].split("-")[0], n) for label, n in counts.items()]
    known = {s: sum(n for label, n in bare if label in LABELS[s]) for s in LABELS}
    best = max(LABELS, key=lambda scheme: (known[scheme], scheme == expected))
    return best if known[best] >= MIN_KNOWN * counts.total() else "other"
