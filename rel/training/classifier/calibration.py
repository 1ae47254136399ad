"""A temperature that makes the probability of a returned relation its chance of being right."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from rel.data.labels import Labels
from rel.example import Example

MIN_ANSWERS = 30  # on dev; fewer say too little
TEMPERATURES = 2 ** torch.linspace(-2, 2, 65)


def best_temperature(logits: Tensor, examples: Sequence[Example], labels: Labels) -> float | None:
    """`logits` are those of `examples`, as they were read. No answer changes, only its figure."""
    if not examples:
        return None
    given = [labels.names[index] for index in logits.argmax(1).tolist()]
    # A symmetric relation's gold stands on only one of its two orders.
    returned = [at for at, x in enumerate(given) if x not in (labels.negative, *labels.symmetric)]
    if len(returned) < MIN_ANSWERS:
        return None
    is_right = torch.tensor([given[at] == examples[at].label for at in returned])
    # Platt's targets: so few answers cannot show that a model is never wrong.
    doubt = 1 / (len(returned) + 2)
    targets = torch.where(is_right, 1 - doubt, doubt).double()
    own = logits[returned].double()
    losses = [F.binary_cross_entropy((own / t).softmax(1).amax(1), targets) for t in TEMPERATURES]
    return TEMPERATURES[torch.stack(losses).argmin()].item()
