"""UD to Stanford Basic: prepositions and the last word of a name become heads."""

from rel.parsers.schemes.nodes import Node

# Labels that need no context, UD 1's among them. Any other subtype is dropped.
RENAMED = {
    "acl": "vmod",
    "acl:relcl": "rcmod",
    "advcl:relcl": "rcmod",
    "aux:pass": "auxpass",
    "cc:preconj": "preconj",
    "compound": "nn",
    "compound:prt": "prt",
    "csubj:pass": "csubjpass",
    "det:predet": "predet",
    "fixed": "mwe",
    "name": "flat",
    "nmod:desc": "nn",
    "nmod:npmod": "npadvmod",
    "nmod:poss": "poss",
    "nmod:tmod": "tmod",
    "nmod:unmarked": "npadvmod",
    "nsubj:pass": "nsubjpass",
    "nummod": "num",
    "obj": "dobj",
    "obl": "nmod",
    "obl:npmod": "npadvmod",
    "obl:tmod": "tmod",
    "obl:unmarked": "npadvmod",
    **dict.fromkeys(
        ["clf", "dislocated", "foreign", "list", "orphan", "remnant", "reparandum", "root"], "dep"
    ),
}
SUBJECTS = ("nsubj", "nsubjpass", "csubj", "csubjpass", "expl")
AUXILIARIES = ("aux", "auxpass")
# What belongs to a clause, not to the phrase that is its predicate.
CLAUSAL = (*SUBJECTS, *AUXILIARIES, "cop", "mark", "advcl", "discourse", "parataxis", "vocative")
NEGATIONS = {"not", "n't", "nt", "never", "no"}
WH_ADVERBS = {"when", "whenever", "where", "wherever", "how", "why"}
CONJUNCTIONS = {"if", "while", "whilst", "although", "though", "that", "whether", "unless", "once"}
PARTICIPLES = {"according", "based", "compared", "depending"}
TIME_NOUNS = {
    "today", "tonight", "yesterday", "tomorrow", "morning", "afternoon", "evening", "night",
    "time", "day", "week", "weekend", "month", "year", "summer", "autumn", "fall", "winter",
    "spring", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday",
    "january", "february", "march", "april", "may", "june", "july", "august", "september",
    "october", "november", "december",
}  # fmt: skip


def ud_to_stanford(nodes: list[Node]) -> None:
    for node in nodes:
        node.label = _renamed(node.label.lower()) if node.head.position else "root"
    for rule in (
        _lift_conjunctions,
        _head_name_by_last_word,
        _undo_verbless_clause,
        _refine_label,
        _raise_prepositions,
    ):
        for node in nodes:
            rule(node)
    for node in nodes:
        if node.label in ("nmod", "case"):  # without a preposition; without an object
            node.label = "npadvmod" if node.label == "nmod" and node.tag != "IN" else "prep"


def is_clause(node: Node) -> bool:
    return bool(node.children(*SUBJECTS, *AUXILIARIES, "cop")) or node.tag.startswith("VB")


def _renamed(label: str) -> str:
    general = label.partition(":")[0]
    return RENAMED.get(label) or RENAMED.get(general, general)


def _lift_conjunctions(node: Node) -> None:
    """`A and B`: UD 2 hangs `and` on B, Stanford on A."""
    if node.label == "conj":
        for child in node.children("cc", "punct"):
            if node.head < child < node and (child.label == "cc" or child.word in (",", ";")):
                child.attach(node.head)


def _head_name_by_last_word(node: Node) -> None:
    parts = node.children("flat")
    for part in parts:
        part.label = "nn"
    if parts and node < parts[-1]:
        parts[-1].promote("nn", taking=node.children())


def _undo_verbless_clause(node: Node) -> None:
    """`a jar with sand in it`: UD has a clause, Stanford a preposition and its object."""
    marks, subjects = node.children("mark"), node.children("nsubj")
    if (
        node.label not in ("advcl", "vmod")
        or node.tag.startswith("VB")
        or node.children("cop", *AUXILIARIES)
    ):
        return
    if marks and subjects and marks[0].word in ("with", "without"):
        node.label, marks[0].label = "nmod", "case"
        subjects[0].promote("nmod" if node.children("case")[1:] else "advmod", taking=marks[:1])


def _refine_label(node: Node) -> None:
    label, head = node.label, node.head
    if label == "case" and node > head and node.word in ("'s", "'", "s"):
        node.label = "possessive"
    elif label == "mwe" and head.label == "case" and head.word in PARTICIPLES:
        node.attach(head.head, "case")  # `according to` is two prepositions in a row
    elif label == "mark" and node.word in WH_ADVERBS:
        node.label = "advmod"
    elif label == "mark" and _introduces_gerund(node):
        node.label = "case"
    elif label == "mark" and node.word in ("to", "na", "ta"):
        node.label = "aux"
    elif label in ("advmod", "det") and node.word in NEGATIONS:
        node.label = "neg"
    elif label == "advmod" and head.label == "num":
        node.label = "quantmod"
    elif label == "nn" and node.tag == head.tag == "CD":
        node.label = "number"
    elif label == "npadvmod" and node.word in TIME_NOUNS:
        node.label = "tmod"
    elif label == "xcomp" and node.tag.startswith("JJ") and not _has_clause_words(node):
        node.label = "acomp"


def _has_clause_words(node: Node) -> bool:
    return bool(node.children(*CLAUSAL)) or bool(node.head.children("dobj"))


def _introduces_gerund(mark: Node) -> bool:
    """`by leaving`, `of being seen`, `about whether it works`."""
    clause = mark.head
    if mark.word in CONJUNCTIONS:
        return False
    if mark.word in ("of", "about", "on", "in", "by", "from", "at", "into", "without"):
        return not mark.children("mwe")  # but for `in order to`, `in case`
    verb = min([clause, *clause.children(*AUXILIARIES, "cop")], key=_finite_first)
    return verb.tag == "VBG" if verb.tag else verb.word.endswith("ing")


def _finite_first(verb: Node) -> tuple[bool, Node]:
    return verb.word == "to", verb


def _raise_prepositions(node: Node) -> None:
    """`sat -> mats -> on` becomes `sat -> on -> mats`, and `is in Rome` is headed by `is`."""
    for preposition in node.children("case"):
        if copulas := [copula for copula in node.children("cop") if copula < preposition]:
            clausal = [child for child in node.children() if _is_clausal(child, copulas[-1])]
            copulas[-1].promote("nmod", clausal + conjunctions_before(clausal, node))
        is_verbal = node.label != "nmod" and (is_clause(node) or node.label in ("advcl", "vmod"))
        if node.label in ("nmod", "advcl", "vmod", "rcmod"):
            node.label = "prep"
        elif node.label == "pobj":  # `from under the bed`
            node.label = "pcomp"
        outside = [child for child in node.children() if _is_outside(child, preposition)]
        preposition.promote(
            "pcomp" if is_verbal else "pobj", outside + conjunctions_before(outside, node)
        )


def _is_clausal(child: Node, copula: Node) -> bool:
    if child.label == "conj":
        return is_clause(child)
    return child.label in (*CLAUSAL, "punct") or child < copula < copula.head


def _is_outside(child: Node, preposition: Node) -> bool:
    """Whether a child of the preposition's object belongs to the preposition instead."""
    if child.label == "conj":
        return bool(child.children("case"))
    return child.label != "case" and child < preposition < preposition.head


def conjunctions_before(moving: list[Node], head: Node) -> list[Node]:
    """The conjunctions and commas that go along when some of the conjuncts of `head` move."""
    conjuncts = {node for node in moving if node.label == "conj"}
    found, goes_along = [], False
    for child in reversed(head.children("conj", "cc", "punct") if conjuncts else []):
        if child.label == "conj":
            goes_along = child in conjuncts
        elif goes_along and child > head:
            found.append(child)
    return found
