"""The noun phrases of a parse, as entities for text that marks none."""

from rel.parsers.tree import Tree
from rel.paths import Span
from rel.weights.errors import UserError

# What a noun takes into its phrase, in UD, Stanford Basic, ClearNLP and CoNLL-2008.
MODIFIERS = {"compound", "nn", "amod", "flat", "name", "nmod", "hmod", "hyph", "title"}
FUNCTION_TAGS = {"DT", "PDT", "PRP$", "WP$", "WDT", "CD", "IN", "TO", "POS", "DET", "ADP", "NUM"}


def noun_phrases(tree: Tree) -> list[Span]:
    """Each noun with the adjectives, nouns and name parts that touch it, without its determiner."""
    tags = tree.upos or tree.xpos
    if tags is None:
        raise UserError("--entities noun-phrases needs a parser that gives part-of-speech tags")
    nouns = [tag in ("NOUN", "PROPN") or tag.startswith("NN") for tag in tags]
    labels = [label.lower().split(":")[0] for label in tree.deprels]
    spans: list[Span] = []
    for noun in reversed(range(len(tags))):  # an English phrase ends in its head, or in a name
        if not nouns[noun] or (spans and noun >= spans[-1][0]):
            continue
        start = noun
        while start and tags[start - 1] not in FUNCTION_TAGS:
            word, head = start - 1, tree.heads[start - 1] - 1
            modifies = word < head <= noun and labels[word] in MODIFIERS
            names = labels[start] in ("flat", "name") and tree.heads[start] <= start
            hyphen = (
                word > 0 and tree.words[word] == "-" and word < tree.heads[word - 1] <= noun + 1
            )
            if not (modifies or names or hyphen):
                break
            start = word
        spans.append((start + (tree.words[start] == "-" and start < noun), noun + 1))
    return spans[::-1]
