"""`--start-from`: a finished run's labels and weights, grown to hold what new data brings."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from rel.data.labels import Labels
from rel.encoders import fill
from rel.models.classifier import Classifier
from rel.models.settings import RunSettings
from rel.run_folder import SEEN, WEIGHTS, read_record
from rel.weights.errors import UserError
from rel.weights.storage import check_files, read_json, read_tensors


class EarlierRun:
    def __init__(self, folder: str) -> None:
        self.folder = Path(folder)
        self.record = read_record(self.folder)
        self.labels = Labels(**self.record.labels)

    @property
    def seen(self) -> set[str]:
        return set(read_json(self.folder / SEEN))

    def joined(self, new: Labels) -> Labels:
        """The earlier labels and types keep their places, and so their weights."""
        old = self.labels
        if old.directed != new.directed:
            raise UserError(
                f"--start-from {self.folder}: the labels of only one of that run and this data "
                "end in (e1,e2) or (e2,e1)"
            )
        unsettled = {*old.names} - {*old.settled_types} | {*new.names} - {*new.settled_types}
        return replace(
            new,
            names=_extended(old.names, new.names),
            e1_first=_extended(old.e1_first, new.e1_first),
            e2_first=_extended(old.e2_first, new.e2_first),
            entity_types=_extended(old.entity_types, new.entity_types),
            settled_types={
                name: _extended(old.settled_types.get(name, ()), new.settled_types.get(name, ()))
                for name in sorted({*old.names, *new.names} - unsettled)
            },
        )

    def network(self, settings: RunSettings, labels: Labels) -> Classifier:
        """Without weights, as a model may still grow when it sees its training items."""
        check_files(self.folder, self.record.checksums)
        kind = settings.network_type()
        description = kind.extended(self.record.network, labels.entity_types)
        return kind.restore(settings, len(labels.names), description, self.folder)

    def fill(self, network: Classifier) -> None:
        """A tensor that has grown keeps its fresh values in the new rows."""
        tensors = read_tensors(self.folder / WEIGHTS)
        for name, fresh in network.state_dict().items():
            if name in tensors and len(fresh) > len(tensors[name]):
                fresh[: len(tensors[name])] = tensors[name]
                tensors[name] = fresh
        fill(network, tensors, self.folder / WEIGHTS)


def _extended(old: Sequence[Any], new: Sequence[Any]) -> list[Any]:
    return [*old, *(item for item in new if item not in old)]
