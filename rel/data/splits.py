"""Hold-outs and folds. A sentence stays on one side, and only `split_seed` decides which."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Sequence

from rel.data.fields import folded
from rel.example import Example
from rel.weights.errors import UserError

Split = tuple[list[Example], list[Example]]  # the part to train on, and the part held out


def hold_out(examples: Sequence[Example], fraction: float, split_seed: int) -> Split:
    """Hold out about `fraction` of each class, but never a class's last examples."""
    if not 0 < fraction < 1:
        raise UserError(f"the fraction to hold out must lie between 0 and 1, not {fraction}")
    left = Counter(example.label for example in examples)
    held: set[int] = set()
    seen = 0
    for group, labels in _sentences(examples, split_seed):
        seen += len(group)
        due = len(held) + len(group) / 2 <= fraction * seen
        if due and all(left[label] > count for label, count in labels.items()):
            held.update(group)
            left.subtract(labels)
    if not held:
        raise UserError(f"too few different sentences to hold out {fraction:.0%} of them")
    return _divided(examples, held)


def stratified_folds(examples: Sequence[Example], k: int, split_seed: int) -> list[Split]:
    """`k` splits whose held-out parts share out every class evenly and cover each example once."""
    sentences = _sentences(examples, split_seed)
    if not 2 <= k <= len(sentences):
        raise UserError(f"the folds must number from 2 to the {len(sentences)} sentences, not {k}")
    folds: list[set[int]] = [set() for _ in range(k)]
    counts: list[Counter[str | None]] = [Counter() for _ in range(k)]
    for group, labels in sentences:
        rarest = next(iter(labels))
        _, _, emptiest = min((counts[n][rarest], len(folds[n]), n) for n in range(k))
        folds[emptiest].update(group)
        counts[emptiest].update(labels)
    return [_divided(examples, fold) for fold in folds]


def sentence_key(example: Example) -> str:
    """The same for examples that a split would keep together."""
    return hashlib.sha256(folded(example.text).encode()).hexdigest()[:12]


def shuffle_key(text: str, split_seed: int) -> bytes:
    """A random order that depends on neither the rows' order nor Python's version."""
    return hashlib.sha256(f"{split_seed}:{text}".encode()).digest()


def _sentences(
    examples: Sequence[Example], split_seed: int
) -> list[tuple[list[int], dict[str | None, int]]]:
    """Each sentence's indices and label counts, rarest first; shuffled within its rarest label."""
    totals = Counter(example.label for example in examples)

    def rarity(label: str | None) -> tuple[int, str]:
        return totals[label], label or ""

    groups = defaultdict(list)
    for index, example in enumerate(examples):
        # Tags and tokens change a sentence's spacing, which must not make it another sentence.
        groups[folded(example.text)].append(index)
    keyed = []
    for text, group in groups.items():
        labels = sorted((examples[index].label for index in group), key=rarity)
        keyed.append((rarity(labels[0]), shuffle_key(text, split_seed), group, Counter(labels)))
    return [(group, labels) for _, _, group, labels in sorted(keyed)]


def _divided(examples: Sequence[Example], held: set[int]) -> Split:
    kept = [example for index, example in enumerate(examples) if index not in held]
    return kept, [examples[index] for index in sorted(held)]
