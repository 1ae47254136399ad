"""A run before it starts: its data read and parsed, and the identity that these give it."""

import logging
import re
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from rel.data.datasets import Dataset, build_dataset, examples_hash, for_training, trainable
from rel.data.description import describe_dataset, short_description
from rel.data.sources import find_source
from rel.models.settings import RunSettings
from rel.outputs import Identity
from rel.parsing.tree_source import TreeSource
from rel.run_folder import ParserRecord
from rel.runtime import Runtime
from rel.schedule import Schedule
from rel.training.classifier.earlier_run import EarlierRun
from rel.weights.storage import digest

log = logging.getLogger("rel")

# What format 1's hash covers, whatever the model, with the defaults of that release.
FORMAT_1_SETTINGS: dict[str, Any] = {
    **dict.fromkeys(("epochs", "batch_size", "lr", "warmup", "clip", "weight_decay")),
    **dict.fromkeys(("checkpoints", "patience", "scheme", "path", "collapse_entities")),
    **dict.fromkeys(("frozen_layers", "layer_decay", "label_smoothing", "averaging")),
    **{"seed": 0, "precision": "auto", "lang": "en", "model": "rbert", "markers": "plain"},
    **{"recipe": "default", "negative": None, "negative_ratio": None, "dev_fraction": 0.0},
    **{"split_seed": 0, "folds": 0, "channels": 2, "filters": "3-4-5", "feature_maps": 128},
    **{"activation": "relu", "pooling": "max", "max_norm": 3.0, "keep": 0.5},
}


@dataclass(frozen=True)
class PreparedRun:
    settings: RunSettings
    dataset: Dataset
    parser: ParserRecord
    start: str  # the identity of the pretrained weights

    @classmethod
    def prepare(cls, settings: RunSettings, rows: object = None) -> "PreparedRun":
        """Read and check every row, then give each its tree. `rows` stand in for `--data`."""
        found = find_source(settings.data if rows is None else rows, settings.data_dir)
        earlier = EarlierRun(settings.start_from).labels if settings.start_from else None
        known = (earlier.type_pairs, earlier.names) if earlier else ()
        dataset = trainable(build_dataset(found, settings, *known))
        start = settings.start_identity()  # a wrong name should not wait for the parses
        settings.schedule(dataset)  # nor should a flag that does not fit the data
        source = TreeSource(settings)
        log.info(short_description(describe_dataset(dataset)))
        log.info("Device: %s.", Runtime.choose(settings.device, settings.precision).description)
        train, dev, test = (
            source.attach(split, cache=True) for split in (dataset.train, dataset.dev, dataset.test)
        )
        return cls(
            settings, replace(dataset, train=train, dev=dev, test=test), source.record, start
        )

    def identity(self, command: str) -> Identity:
        settings = self.settings
        dataset = for_training(self.dataset, settings)
        schedule, splits = settings.schedule(dataset), (dataset.train, dataset.dev, dataset.test)
        own_trees = [x.tree for s in splits for x in s if x.tree and self.parser.name == "given"]
        trees = [digest((tree.heads, tree.deprels)) for tree in own_trees]
        data = [dataset.metric, *map(examples_hash, splits), trees]
        contents = {"data": digest(data), "parser": asdict(self.parser), "plm": self.start}
        if sentences := [s for split in dataset.sentences.values() for s in split]:
            contents["entities"] = digest(
                [(s.text, [(*e.span, e.type) for e in s.entities or ()]) for s in sentences]
            )
        if settings.start_from:  # its encoder alone could be given as --plm
            contents["start_from"] = self.start
        idle = settings.idle_without_trees() if self.parser.name == "none" else []
        identity = Identity.of(command, settings, schedule, contents, idle)
        return replace(identity, format_1=self._format_1_hash(identity, schedule, data))

    def folder(self, identity: Identity, suffix: str = "") -> Path:
        """`--out`, or else a readable name with the identity's hash."""
        if self.settings.out:
            return Path(self.settings.out)
        parts = (self.settings.data, self.settings.title, self.settings.parser)
        name = "-".join(re.sub(r"[^\w-]", "_", Path(part).stem)[:30] for part in parts)
        former = Path("runs", f"{name}-{identity.format_1!s:.8}{suffix}")
        return former if former.is_dir() else Path("runs", f"{name}-{identity.hash[:8]}{suffix}")

    def _format_1_hash(self, identity: Identity, schedule: Schedule, data: object) -> str | None:
        """So that the same command still finds, resumes and extends a folder of that format."""
        steps = asdict(replace(schedule, accumulation=1))
        if identity.changed.keys() - {*FORMAT_1_SETTINGS, *steps, "data", "parser", "plm"}:
            return None  # it uses a setting that format 1 lacks
        flags = {n: getattr(self.settings, n, usual) for n, usual in FORMAT_1_SETTINGS.items()}
        return digest([flags, steps, asdict(self.parser), self.start, data])
