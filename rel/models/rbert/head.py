"""An encoder under R-BERT's head, whichever way the sentence and its path reach it."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from rel.encoders import Encoder, Subwords
from rel.encoders.frozen import freeze_layers
from rel.models.classifier import Classifier
from rel.runtime import Runtime, to_device
from rel.schedule import Schedule

DROPOUT = 0.1
BATCH_PIECES = {"cpu": 2048, "cuda": 16384}  # for inference; a CPU wants its batch in the cache


class EncoderClassifier(Classifier):
    def __init__(self, encoder: Encoder, subwords: Subwords, labels: int, has_path: bool) -> None:
        super().__init__()
        width = encoder.shape.width
        self.encoder, self.subwords = encoder, subwords
        self.sentence_layer = nn.Linear(width, width)
        self.entity_layer = nn.Linear(width, width)
        self.path_layer = nn.Linear(width, width) if has_path else None
        self.classifier = nn.Linear((4 if has_path else 3) * width, labels)
        self.dropout = nn.Dropout(DROPOUT)

    @property
    def batch_pieces(self) -> int:
        return BATCH_PIECES[self.classifier.weight.device.type]

    def indices(self, values: Any) -> Tensor:
        return to_device(values, self.classifier.weight.device)

    def head(self, means: Tensor, path_is_sequence: bool = False) -> Tensor:
        """The thesis's equations, from [B, 3 or 4, H] to logits [B, labels].

        The rows are the sentence's summary piece, the means of e1 and e2, and any path's vector.
        """

        def project(layer: nn.Linear, states: Tensor) -> Tensor:
            return layer(self.dropout(states).tanh()).flatten(1)

        sentence, e1, e2, *path = means.unbind(1)
        with torch.autocast(means.device.type, enabled=False):  # cheap, and logits need digits
            if path_is_sequence:  # so it has a summary piece too
                summaries = self.encoder.summarise(torch.stack([sentence, *path], 1))
                sentence, *path = summaries.unbind(1)
            else:
                sentence = self.encoder.summarise(sentence)
            vectors = [
                project(self.sentence_layer, sentence),
                project(self.entity_layer, torch.stack([e1, e2], 1)),  # one layer for both
            ]
            if self.path_layer:
                vectors.append(project(self.path_layer, *path))
            return self.classifier(self.dropout(torch.cat(vectors, 1)))

    def describe(self, folder: Path) -> dict[str, Any]:
        self.subwords.vocabulary.save(folder)
        return asdict(self.encoder.shape)

    def start_training(self, schedule: Schedule) -> dict[str, float]:
        encoder, self.smoothing = self.encoder, schedule.label_smoothing
        encoder.freeze_lowest(schedule.frozen_layers)
        top, names = len(encoder.layers), [name for name, _ in encoder.named_parameters()]
        below_top = {name: max(0, top - encoder.depth_of(name)) for name in names}
        return {f"encoder.{name}": schedule.layer_decay**steps for name, steps in below_top.items()}

    def freeze(self, runtime: Runtime) -> None:
        freeze_layers(self, runtime)
        super().freeze(runtime)
