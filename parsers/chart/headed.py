"""The two ways of putting heads into a constituency tree: joint span and division span."""

from collections.abc import Iterator, Sequence

from rel.parsers.chart.brackets import Phrases, Span, narrowest_first

GROUP = "#"  # a word with its dependents, where the treebank has no phrase for them
MARK = "<H>"  # on every child up to the head child
FRAGMENT = "FRAG"  # a whole sentence that no phrase covers


def joint_spans(phrases: Phrases, heads: Sequence[int]) -> Phrases:
    """Add a group for each word whose subtree is contiguous and crosses no phrase."""
    spans = {(0, len(heads)): (FRAGMENT,)} | phrases
    for subtree in _subtrees(heads):
        i, j = subtree[0], subtree[-1] + 1
        crosses = any(a < i < b < j or i < a < j < b for a, b in phrases)
        if j - i == len(subtree) > 1 and not crosses:
            spans.setdefault((i, j), (GROUP,))
    return spans


def division_spans(phrases: Phrases, heads: Sequence[int]) -> Phrases:
    spans = joint_spans(phrases, heads)
    sizes = [len(subtree) for subtree in _subtrees(heads)]
    marked = dict(spans)
    for (i, j), children in _families(spans):
        # Where the two trees disagree, several words are governed from outside the phrase.
        outward = [word for word in range(i, j) if not i < heads[word] <= j]
        head = max(reversed(outward), key=sizes.__getitem__)
        for child in children:
            if child[0] <= head:
                marked[child] = (MARK, *spans.get(child, ()))
    return marked


def division_heads(spans: Phrases, length: int) -> list[int]:
    """The head child is the last marked one, or the first if none is marked."""
    heads = [0] * length
    head_of = {(word, word + 1): word for word in range(length)}
    for span, children in _families(spans):
        marked = [child for child in children if MARK in spans.get(child, ())]
        head_of[span] = head_of[marked[-1] if marked else children[0]]
        for child in children:
            if head_of[child] != head_of[span]:
                heads[head_of[child]] = head_of[span] + 1
    return heads


def plain_phrases(spans: Phrases) -> Phrases:
    return {
        span: labels
        for span, category in spans.items()
        if (labels := tuple(label for label in category if label not in (GROUP, MARK)))
    }


def _families(spans: Phrases) -> Iterator[tuple[Span, list[Span]]]:
    """Each span of two or more words with its children, from the bottom up."""
    widest_end: dict[int, int] = {}
    for start, end in narrowest_first(spans):
        children, at = [], start
        while at < end:
            children.append((at, widest_end.get(at, at + 1)))
            at = children[-1][1]
        widest_end[start] = end
        if len(children) > 1:
            yield (start, end), children


def _subtrees(heads: Sequence[int]) -> list[list[int]]:
    """For each word, itself and all its descendants, in order and counted from 0."""
    subtrees: list[list[int]] = [[] for _ in heads]
    for word in range(len(heads)):
        ancestor = word + 1
        while ancestor:
            subtrees[ancestor - 1].append(word)
            ancestor = heads[ancestor - 1]
    return subtrees
