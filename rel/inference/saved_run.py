"""One run folder, opened for inference: its network, and the source of trees that suits it."""

from functools import cached_property
from pathlib import Path

from rel.config import PARSERS, runs_a_parser
from rel.models.classifier import Classifier
from rel.parsing.tree_source import TreeSource
from rel.run_folder import read_network
from rel.run_record import PARSER, SEEN, read_record
from rel.runtime import Runtime
from rel.weights.storage import read_json


class SavedRun:
    def __init__(self, folder: Path, runtime: Runtime) -> None:
        self.folder, self.runtime, self.record = folder, runtime, read_record(folder)

    @cached_property
    def network(self) -> Classifier:
        network = read_network(self.folder, self.record)
        network.freeze(self.runtime)
        return network

    @property
    def trees_key(self) -> tuple[object, ...]:
        """Equal for runs that can share their trees."""
        return self.record.parser, self.record.config.collapse_entities, self.record.config.path

    @property
    def seen(self) -> set[str]:
        """The `sentence_key`s of its training and dev examples."""
        return set(read_json(self.folder / SEEN))

    @property
    def ready_parses(self) -> str | None:
        """The CoNLL-U that the run was trained on, if it is still there."""
        place = self.record.config.parser
        return place if self.record.parser.name == "ready" and Path(place).exists() else None

    def tree_source(self, name: str | None, scheme: str | None) -> TreeSource:
        """That of training, or the parser `name` if its trees are of the same scheme."""
        trained, config = self.record.parser, self.record.config
        if trained.name == "none":
            return TreeSource("none")
        if name in (None, trained.name) and trained.name in PARSERS:
            scheme = scheme or trained.scheme
        elif trained.scheme != trained.native_scheme and not (name and runs_a_parser(name)):
            scheme = scheme or trained.scheme  # converted as in training
        if name is None:
            copy = str(self.folder / PARSER)
            name = {"ready": "given", "folder": copy}.get(trained.name, trained.name)
        device, precision = str(self.runtime.device), self.runtime.precision
        source = TreeSource(name, scheme, config.lang, device, precision, config.collapse_entities)
        source.hold_to(trained, needs_labels=config.path == "labelled")
        return source
