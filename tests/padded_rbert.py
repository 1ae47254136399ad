"""The thesis's model, plainly on transformers: the tests' oracle and the benchmark's peer."""

import torch
from torch import nn


class PaddedRBert(nn.Module):
    def __init__(self, encoder, labels, with_path=True):
        super().__init__()
        width = encoder.config.hidden_size
        self.encoder, self.is_xlnet = encoder, encoder.config.model_type == "xlnet"
        encoder.resize_token_embeddings(encoder.config.vocab_size + 4, mean_resizing=False)
        self.summary = nn.Linear(width, width) if self.is_xlnet else None
        self.sentence_layer, self.entity_layer = nn.Linear(width, width), nn.Linear(width, width)
        self.path_layer = nn.Linear(width, width) if with_path else None
        self.classifier = nn.Linear((3 + with_path) * width, labels)
        self.dropout = nn.Dropout(0.1)

    def copy_fresh_weights(self, ours):
        """What no checkpoint holds: the head, the markers' rows and XLNet's summary."""
        head = {n: t for n, t in ours.state_dict().items() if not n.startswith("encoder.")}
        self.load_state_dict(head, strict=False)
        self.encoder.get_input_embeddings().load_state_dict(ours.encoder.words.state_dict())
        if self.summary:
            self.summary.load_state_dict(ours.encoder.summary.state_dict())

    def encode(self, ids, mask):
        if not self.is_xlnet:
            output = self.encoder(ids, attention_mask=mask)
            return output.last_hidden_state, output.pooler_output
        segments = torch.zeros_like(ids)
        segments[:, -1] = 2
        states = self.encoder(
            ids, attention_mask=mask.float(), token_type_ids=segments, use_mems=False
        )[0]
        return states, self.dropout(self.summary(states[:, -1]).tanh())

    def forward(self, ids, mask, e1, e2, path_ids=None, path_mask=None):
        states, sentence = self.encode(ids, mask)
        vectors = [self.sentence_layer(self.dropout(sentence).tanh())]
        for entity in e1, e2:
            mean = (entity[:, None] @ states)[:, 0] / entity.sum(1, keepdim=True)
            vectors.append(self.entity_layer(self.dropout(mean).tanh()))
        if self.path_layer:
            _, path = self.encode(path_ids, path_mask)
            vectors.append(self.path_layer(self.dropout(path).tanh()))
        return self.classifier(self.dropout(torch.cat(vectors, 1)))


def pad_inputs(inputs, family="bert", length=0, device="cpu"):
    """Padded to the batch's longest, or sentences to `length`; XLNet's on the left."""

    def pad(rows, length=0):
        length = max(length, *map(len, rows))
        gaps = [[0] * (length - len(row)) for row in rows]
        padded = [
            [*gap, *row] if family == "xlnet" else [*row, *gap]
            for row, gap in zip(rows, gaps, strict=True)
        ]
        return torch.tensor(padded, device=device)

    batch = {
        "ids": pad([x.sentence for x in inputs], length),
        "mask": pad([[1] * len(x.sentence) for x in inputs], length),
    }
    for name in "e1", "e2":
        masks = [[at in getattr(x, name) for at in range(len(x.sentence))] for x in inputs]
        batch[name] = pad(masks, length).float()
    if inputs[0].path:
        batch["path_ids"] = pad([x.path for x in inputs])
        batch["path_mask"] = pad([[1] * len(x.path) for x in inputs])
    return batch
