"""Tokens such as French `du`, which a parser reads as `de le` and a path shows as written."""

from collections.abc import Sequence

from rel.parsers.conllu import Multiword
from rel.parsers.tree import Tree


class Contraction(str):
    """A token as it is written, with the words that it stands for."""

    words: Sequence[str]


def expanded(tokens: Sequence[str]) -> tuple[list[str], list[Multiword]]:
    """The words for a parser, and the tokens that several of them make."""
    words: list[str] = []
    multiwords = []
    for token in tokens:
        if isinstance(token, Contraction):
            multiwords.append(Multiword(len(words) + 1, len(words) + len(token.words), str(token)))
            words += token.words
        else:
            words.append(token)
    return words, multiwords


def as_written(tree: Tree, multiwords: Sequence[Multiword]) -> Tree:
    """A token that its words do not spell, such as `du`, takes the place of their top one."""
    words, stand_in = list(tree.words), list(range(len(tree.words) + 1))  # counted from 1
    merged = [t for t in multiwords if "".join(words[t.first - 1 : t.last]) != t.form]
    if not merged:
        return tree
    depths = _depths(tree.heads)
    for first, last, form, _ in merged:
        top = min(range(first, last + 1), key=depths.__getitem__)
        words[top - 1] = form
        stand_in[first : last + 1] = [top] * (last + 1 - first)
    kept = [index for index in range(len(words)) if stand_in[index + 1] == index + 1]
    numbers = {index + 1: number for number, index in enumerate(kept, 1)} | {0: 0}

    def of_kept(column: Sequence[str] | None) -> list[str]:
        return [column[index] for index in kept] if column else []

    heads = [numbers[stand_in[tree.heads[index]]] for index in kept]
    xpos, upos = of_kept(tree.xpos) or None, of_kept(tree.upos) or None
    return Tree(of_kept(words), heads, of_kept(tree.deprels), xpos, upos)


def _depths(heads: Sequence[int]) -> dict[int, int]:
    depths = {0: 0}
    for word in range(1, len(heads) + 1):
        chain = [word]
        while chain[-1] not in depths:
            chain.append(heads[chain[-1] - 1])
        depths |= {node: depth for depth, node in enumerate(reversed(chain), depths[chain[-1]])}
    return depths
