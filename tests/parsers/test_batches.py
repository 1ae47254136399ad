import random
from itertools import pairwise

import pytest

from rel.parsers.batches import token_batches


@pytest.mark.parametrize("padded", [False, True])
@pytest.mark.parametrize("seed", range(5))
def test_batches_keep_the_order_and_are_as_full_as_the_budget_allows(seed, padded):
    def cost(batch):
        return len(batch) * max(batch) if padded else sum(batch)

    sizes = random.Random(seed).choices(range(1, 30), k=200)
    batches = list(token_batches(sizes, int, 25, padded))
    assert [size for batch in batches for size in batch] == sizes
    assert all(cost(batch) <= 25 or len(batch) == 1 for batch in batches)
    assert all(cost([*a, b[0]]) > 25 for a, b in pairwise(batches))
