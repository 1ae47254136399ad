"""Whether a sentence denies the relation between two entities, by rules on its English tree."""

from collections.abc import Iterator, Sequence

from rel.example import Example
from rel.paths import find_path

NEGATORS = {"not", "n't", "never", "no", "neither", "nor", "cannot", "none", "nowhere", "nobody"}
AFFIRMING = {"only", "just", "merely", "doubt", "surprisingly"}  # after a negator
EXCLUSIONS = {"without", ("rather", "than"), ("instead", "of")}  # of the phrase that they begin
DENIALS = {
    *("deny", "denies", "denied", "denying", "refuse", "refuses", "refused", "declined"),
    *("fail", "fails", "failed", "failing", "false", "untrue", "unlikely", "unable"),
}
# What follows these is denied if they are. After "did not know that", it still holds.
CLAIMS = {
    *("true", "case", "evidence", "proof", "sign", "indication", "record", "likely", "able"),
    *("think", "thought", "believe", "believed", "seem", "appear", "manage", "known"),
    *("show", "shown", "showed", "find", "found", "prove", "proved", "proven"),
    *("thinks", "believes", "shows", "finds", "proves"),
}
AUXILIARY_ARCS = {"vc", "im", "sub", "oprd"}  # by which CoNLL-2008 hangs a verb on its helpers


def is_negated(example: Example) -> bool:
    assert example.tree
    path, heads = find_path(example), [head - 1 for head in example.tree.heads]
    words = [word.lower().replace("’", "'") for word in example.tree.words]
    arcs = [arc.lower().partition(":")[0] for arc in example.tree.deprels]
    inside = {*range(*path.e1), *range(*path.e2)}
    scope = {*path.indices, *inside, *_governors(path.indices, heads, words, arcs)}
    scope -= _contrasted(path.indices, heads, words, arcs)

    # In UD such a word hangs on its phrase, and in the other schemes it lies on the path.
    below_top = {word for word in path.indices if heads[word] in path.indices}

    is_denied = False
    for index, word in enumerate(words[: max(path.indices)]):  # what follows is about other things
        if index in inside:
            continue
        following = words[index + 1]
        head = heads[index + 1] if following == "longer" else heads[index]
        if word in NEGATORS and following not in AFFIRMING and {index, head} & scope:
            postpones = word in ("not", "n't") and "until" in words[index:]
            if postpones or (head >= 0 and words[head] in DENIALS):  # "never failed to"
                return False
            is_denied = True
        elif word in EXCLUSIONS or (word, following) in EXCLUSIONS:
            is_denied |= index > min(path.indices) and bool({index, index + 1, head} & below_top)
        else:
            is_denied |= word in DENIALS and index in scope
    return is_denied


def _governors(
    path: Sequence[int], heads: Sequence[int], words: Sequence[str], arcs: Sequence[str]
) -> Iterator[int]:
    """The words above the path that pass their negation down to it."""
    word = next(index for index in path if heads[index] not in path)
    while (head := heads[word]) >= 0 and (
        words[head] in CLAIMS or words[head] in DENIALS or arcs[word] in AUXILIARY_ARCS
    ):
        yield (word := head)


def _contrasted(
    path: Sequence[int], heads: Sequence[int], words: Sequence[str], arcs: Sequence[str]
) -> set[int]:
    """In "does not live here but works there", the path meets the first verb only in passing."""
    passed = set()
    for word in path:
        first = heads[word]
        if arcs[word] in ("conj", "parataxis") and first in path:
            between = words[first:word]
            if "but" in between or not {"or", "nor"}.intersection(between):
                passed.add(first)
                if "but" in between and heads[first] in path:
                    passed.add(heads[first])
    return passed
