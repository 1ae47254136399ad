"""`extract`: a prediction with its document, its sentence, and whether that denies it."""

from functools import cached_property

from rel.example import Entity
from rel.inference.negation import is_negated
from rel.inference.output import Extraction, describe_answer, mention_of
from rel.inference.predictor import Pairs, Predictor
from rel.inference.settings import PredictSettings
from rel.parsing.settings import TreeSettings
from rel.parsing.tree_source import TreeSource


class Extractor:
    """Its `describe` goes to `Predictor.predict_chunks`."""

    def __init__(self, predictor: Predictor) -> None:
        self.predictor = predictor

    @cached_property
    def _spare_trees(self) -> TreeSource:
        """For a model that reads no paths."""
        device = str(self.predictor.runtime.device)
        return TreeSource(TreeSettings(parser="arc-standard", device=device))

    def describe(self, pairs: Pairs, settings: PredictSettings) -> list[Extraction]:
        nothing = (None, self.predictor.labels.negative)
        pairs = [pair for pair in pairs if settings.all_pairs or pair[1].label not in nothing]
        parsed = [example for example, _ in pairs]
        if any(not example.tree and not example.skipped for example in parsed):
            parsed = self._spare_trees.attach(parsed)
        return [
            Extraction(
                **describe_answer(example, answer, settings.probabilities),
                document=str(example.document),
                sentence=mention_of(example, Entity(0, len(example.text))),
                negated=answer.label not in nothing and is_negated(with_tree),
            )
            for (example, answer), with_tree in zip(pairs, parsed, strict=True)
        ]
