"""One run folder, opened for inference: its network, and the source of trees that suits it."""

from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

from rel.data.labels import Labels
from rel.data.splits import is_among
from rel.encoders import fill
from rel.models.classifier import Classifier
from rel.models.end_to_end import EntityFinder
from rel.models.registry import stored_settings
from rel.parsing.settings import PARSERS, runs_a_parser
from rel.parsing.tree_source import TreeSource
from rel.run_folder import PARSER, RECORD, SEEN, WEIGHTS, read_record
from rel.runtime import Runtime
from rel.weights.errors import UserError
from rel.weights.storage import check_files, read_json, read_tensors


class SavedRun:
    def __init__(self, folder: Path, runtime: Runtime) -> None:
        self.folder, self.runtime, self.record = folder, runtime, read_record(folder)
        try:
            self.settings = stored_settings(self.record.config)
            self.labels = Labels(**self.record.labels)
        except (KeyError, TypeError):
            raise UserError(f"{folder / RECORD}: damaged, or not the config of a rel run") from None

    @cached_property
    def network(self) -> Classifier:
        folder, kind = self.folder, self.settings.network_type()
        check_files(folder, self.record.checksums)
        with self.runtime.own_randomness():  # a new layer draws the values that are then replaced
            network = kind.restore(
                self.settings, len(self.labels.names), self.record.network, folder
            )
        fill(network, read_tensors(folder / WEIGHTS), folder / WEIGHTS)
        network.smoothing, network.temperature = (
            self.record.label_smoothing,
            self.record.temperature,
        )
        network.freeze(self.runtime)
        return network

    @property
    def entity_finder(self) -> EntityFinder | None:
        finds = self.settings.finds_entities
        return partial(self.network.find_entities, runtime=self.runtime) if finds else None

    @property
    def trees_key(self) -> tuple[object, ...]:
        """Equal for runs that can share their trees."""
        return self.record.parser, self.settings.collapse_entities, self.settings.path

    def has_seen(self, text: str) -> bool:
        """Whether it is a sentence of training or dev, apart from case, spacing and punctuation."""
        return is_among(text, self._seen, self.settings.key_formats(self.record.format))

    @cached_property
    def _seen(self) -> set[str]:
        return set(read_json(self.folder / SEEN))

    @property
    def ready_parses(self) -> str | None:
        """The CoNLL-U that the run was trained on, if it is still there."""
        place = self.settings.parser
        return place if self.record.parser.name == "ready" and Path(place).exists() else None

    def tree_source(self, name: str | None, scheme: str | None) -> TreeSource:
        """That of training, or the parser `name` if its trees are of the same scheme."""
        trained, device, precision = self.record.parser, self.runtime.device, self.runtime.precision
        if trained.name == "none":
            return TreeSource(self.settings)
        if name in (None, trained.name) and trained.name in PARSERS:
            scheme = scheme or trained.scheme
        elif trained.scheme != trained.native_scheme and not (name and runs_a_parser(name)):
            scheme = scheme or trained.scheme  # converted as in training
        if name is None:
            copy = str(self.folder / PARSER)
            name = {"ready": "given", "folder": copy}.get(trained.name, trained.name)
        source = TreeSource(
            replace(
                self.settings, parser=name, scheme=scheme, device=str(device), precision=precision
            )
        )
        source.hold_to(trained, needs_labels=self.settings.reads_arc_labels)
        return source
