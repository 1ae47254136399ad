"""Trees for tests, written out or drawn at random."""

from rel.parsers.tree import Tree


def tree_of(notation):
    """`Wind/NN/2/nsubj blows/VBZ/0/root` as a tree."""
    words, tags, heads, labels = zip(*(item.split("/") for item in notation.split()), strict=True)
    return Tree(list(words), list(map(int, heads)), list(labels), list(tags))


def random_heads(rng, size, roots=1):
    """Any tree, crossing arcs included."""
    order = rng.sample(range(1, size + 1), size)
    heads = [0] * size
    for placed, word in enumerate(order[roots:], roots):
        heads[word - 1] = rng.choice(order[:placed])
    return heads


TREEBANK = [
    tree_of("Wind/NN/2/nsubj moves/VBZ/0/root sand/NN/2/obj ././2/punct"),
    tree_of("The/DT/2/det storm/NN/3/nsubj caused/VBD/0/root a/DT/5/det flood/NN/3/obj"),
    tree_of("Cats/NNS/2/nsubj sleep/VBP/0/root on/IN/5/case warm/JJ/5/amod mats/NNS/2/obl"),
    tree_of("Rain/NN/4/nsubj and/CC/3/cc snow/NN/1/conj fell/VBD/0/root ././4/punct"),
    tree_of("Stop/VB/0/root"),
]
