"""A made-up treebank in UD style."""

from rel.parsers.chart.brackets import read_brackets
from rel.parsers.tree import Tree


def _tree(brackets, heads, deprels):
    leaves = read_brackets(brackets)
    return Tree(leaves.words, heads, deprels.split(), leaves.tags, None, brackets)


TREES = [
    _tree(
        "(ROOT (S (NP (NN Wind) (CC and) (NN rain)) (VP (VBP move) (NP (NN sand))) (. .)))",
        [4, 3, 1, 0, 4, 4],
        "nsubj cc conj root obj punct",
    ),
    _tree(
        "(ROOT (S (NP (DT The) (NN river)) (VP (VBZ runs) (PP (IN to) (NP (DT the) (NN sea))))))",
        [2, 3, 0, 6, 6, 3],
        "det nsubj root case det obl",
    ),
    _tree("(ROOT (S (VP (VB Look) (ADVP (RB here)))))", [0, 1], "root advmod"),
    _tree("(ROOT (NP (NNS Thanks)))", [0], "root"),
]
