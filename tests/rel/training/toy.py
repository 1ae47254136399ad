"""A tiny classifier with its items, for tests of the loop."""

import pytest
import torch
from torch import nn

from rel.data.rows import parse_row
from rel.models.rbert.network import RBert
from rel.models.registry import run_settings
from tests.tiny import toy_rows

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")


def classifier(plm, dropout=True, **settings):
    torch.manual_seed(0)
    examples = [parse_row(row, "toy", "1") for row in toy_rows(17)]
    model = RBert.create(run_settings(data="toy", plm=plm, **settings), examples, "abc")
    for module in model.modules():
        if isinstance(module, nn.Dropout) and not dropout:
            module.p = 0
    return model, [(x, number % 3) for number, x in enumerate(model.encode(examples))]
