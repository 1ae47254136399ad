"""Stanford Basic to CoNLL-2008: function words become heads, and conjuncts form a chain."""

from itertools import pairwise

from rel.parsers.schemes.nodes import Node
from rel.parsers.schemes.stanford_basic import (
    AUXILIARIES,
    CLAUSAL,
    SUBJECTS,
    conjunctions_before,
    is_clause,
)

RENAMED = {
    **dict.fromkeys(SUBJECTS, "SBJ"),
    **dict.fromkeys(["dobj", "iobj", "ccomp"], "OBJ"),
    **dict.fromkeys(["pobj", "pcomp"], "PMOD"),
    **dict.fromkeys(["det", "predet", "poss", "amod", "nn", "num", "rcmod", "vmod"], "NMOD"),
    **{"xcomp": "OPRD", "acomp": "PRD", "appos": "APPO", "possessive": "SUFFIX", "prt": "PRT"},
    **{"tmod": "TMP", "parataxis": "PRN", "vocative": "VOC", "punct": "P", "root": "ROOT"},
}
MODIFIERS = ("prep", "advmod", "advcl", "npadvmod", "neg")  # their label depends on their head
NOMINAL = ("nsubj", "nsubjpass", "dobj", "iobj", "pobj", "appos", "poss", "nn", "tmod", "npadvmod")
TEMPORAL = {
    "after", "ago", "already", "always", "before", "during", "ever", "later", "never", "now",
    "often", "once", "recently", "since", "sometimes", "soon", "still", "then", "until", "when",
    "whenever", "while", "yet",
}  # fmt: skip


def stanford_to_conll08(nodes: list[Node]) -> None:
    kinds = {node: _kind(node) for node in nodes}
    for node in nodes:
        _raise_function_words(node, kinds)
    for node in nodes:
        _chain_conjuncts(node)
    labels = [_label(node, kinds.get(node.head, "ADV")) for node in nodes]
    for node, label in zip(nodes, labels, strict=True):
        node.label = label


def _kind(node: Node) -> str:
    """The label that this word gives its modifiers: NMOD, AMOD, PMOD, or for a verb ADV."""
    if node.label == "prep":
        return "PMOD"
    if node.tag.startswith(("JJ", "RB")) or node.label in ("amod", "advmod", "acomp"):
        return "AMOD"
    if node.tag:
        return "NMOD" if node.tag.startswith(("NN", "PRP", "CD", "DT", "WP", "$")) else "ADV"
    return "NMOD" if node.label in NOMINAL or node.children("det", "cop") else "ADV"


def _raise_function_words(node: Node, kinds: dict[Node, str]) -> None:
    """`that it has been sold` becomes the chain that -> has -> been -> sold."""
    verbs = node.children(*AUXILIARIES, "cop")
    top = node
    for verb in reversed(verbs):
        is_copula = verb.label == "cop"
        label = "PRD" if is_copula else "IM" if verb.word in ("to", "na", "ta") else "VC"
        rising = [child for child in top.children() if _rises(child, verb, top)]
        verb.promote(label, rising + conjunctions_before(rising, top))
        top = verb
    for mark in reversed(top.children("mark")):
        rising = [child for child in top.children() if child < mark or _is_marked_conjunct(child)]
        mark.promote("SUB", rising + conjunctions_before(rising, top))
        top = mark


def _is_marked_conjunct(node: Node) -> bool:
    return node.label == "conj" and bool(node.children("mark"))


def _rises(child: Node, verb: Node, predicate: Node) -> bool:
    """Whether a child of the predicate belongs to the auxiliary or copula above it."""
    if child.label in (*SUBJECTS, *AUXILIARIES, "cop", "mark", "parataxis", "discourse"):
        return True
    if child.label == "conj":
        return _stands_alone(child, verb)
    if child < verb:  # a fronted object stays with its verb
        return child.label not in ("dobj", "det", "amod") and predicate > verb
    if verb.label == "cop":
        if child.label == "advmod" and child < predicate:
            return not predicate.tag.startswith("JJ") or child.position + 1 < predicate.position
        return child.label in (*CLAUSAL, "neg", "tmod") or (
            child.label == "punct" and child > predicate
        )
    return child < predicate or child.label == "punct"


def _stands_alone(conjunct: Node, verb: Node) -> bool:
    """Whether a conjunct has its own subject or tense, and so does not share this verb."""
    if conjunct.tag in ("VBD", "VBZ", "VBP") or conjunct.children(*SUBJECTS):
        return True
    return bool(conjunct.children(*AUXILIARIES, "cop")) or (
        verb.label == "cop" and is_clause(conjunct)
    )


def _chain_conjuncts(node: Node) -> None:
    """`A, B and C` becomes A -> B -> and -> C."""
    links = [child for child in node.children("conj", "cc") if child > node]
    if not any(link.label == "conj" for link in links):
        return
    joiners = {link for link in links if link.label == "cc"}
    for before, link in pairwise([node, *links]):
        link.attach(before, "CONJ" if before in joiners else "COORD")


def _label(node: Node, kind_of_head: str) -> str:
    label, head = node.label, node.head
    if label.isupper():
        return label
    if label == "nn" and node.tag.startswith("NNP") and head.tag.startswith("NNP"):
        return "NAME"
    if label == "vmod" and node.tag in ("VBN", "VBG"):
        return "APPO"
    if label in ("xcomp", "ccomp") and kind_of_head in ("NMOD", "AMOD"):
        return kind_of_head
    if label not in MODIFIERS:
        return RENAMED.get(label, "DEP")
    if kind_of_head != "ADV":
        return kind_of_head
    if node.word == "by" and head.label == "VC" and head.tag == "VBN":
        return "LGS"
    return "TMP" if node.word in TEMPORAL else "ADV"
