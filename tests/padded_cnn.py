"""Kim's CNN, plainly, on padded batches: the tests' oracle and the benchmark's peer."""

import torch
from torch import nn
from torch.nn import functional as F

from rel.models.cnn.network import ACTIVATIONS


class PaddedCnn(nn.Module):
    def __init__(self, ours, inputs):
        """With the weights of `ours`, and a static row for each token of `inputs`."""
        super().__init__()
        self.settings = ours.settings
        self.ids = {
            token: n for n, token in enumerate(sorted({t for path in inputs for t in path}), 1)
        }
        static = [ours.static[list(t.static)].sum(0) / max(len(t.static), 1) for t in self.ids]
        self.static = nn.Embedding.from_pretrained(F.pad(torch.stack(static), (0, 0, 1, 0)))
        self.trained = nn.Embedding.from_pretrained(ours.trained.weight.detach().clone(), False, 0)
        self.convolutions = nn.ModuleList()
        for size, weight, bias in zip(ours.sizes, ours.filters, ours.bias, strict=True):
            convolution = nn.Conv1d(weight.shape[1], len(bias), size, padding=size - 1)
            kernel = weight.unflatten(0, (size, -1)).permute(1, 2, 0)
            convolution.load_state_dict({"weight": kernel, "bias": bias})
            self.convolutions.append(convolution)
        self.dropout = nn.Dropout(1 - ours.settings.keep)
        self.classifier = nn.Linear(*reversed(ours.classifier.weight.shape))
        self.classifier.load_state_dict(ours.classifier.state_dict())

    def pad(self, inputs):
        rows = [torch.tensor([(self.ids[t], t.trained) for t in path]) for path in inputs]
        return nn.utils.rnn.pad_sequence(rows, batch_first=True).unbind(2)

    def forward(self, static_ids, trained_ids):
        vectors = (self.static(static_ids) + self.trained(trained_ids)).mT
        features = []
        for convolution in self.convolutions:
            maps = ACTIVATIONS[self.settings.activation](convolution(vectors))
            windows = (static_ids > 0).sum(1, keepdim=True) + convolution.padding[0]
            real = (torch.arange(maps.shape[2]) < windows)[:, None]
            if self.settings.pooling == "max":
                features.append(maps.masked_fill(~real, -torch.inf).max(2).values)
            else:
                features.append((maps * real).sum(2) / windows)
        return self.classifier(self.dropout(torch.cat(features, 1)))
