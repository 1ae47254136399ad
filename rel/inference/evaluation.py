"""`evaluate`: trained runs scored on a test split."""

import logging
from dataclasses import replace
from typing import cast

from rel.data.datasets import build_test, examples_hash
from rel.data.description import describe_dataset, skipped_lines
from rel.data.labels import Answer
from rel.data.settings import DataSettings
from rel.data.sources import Source
from rel.example import Example
from rel.inference.predictor import Predictor
from rel.models.answers import Answered, count_overlap
from rel.models.end_to_end import EndToEnd
from rel.run_folder import Evaluation
from rel.scoring import Scores

THRESHOLDS = (0, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99)


def evaluate_on(
    predictor: Predictor, source: Source, asked: DataSettings, threshold: float
) -> tuple[Evaluation, Answered]:
    """On a user's new data, the sentences that training saw are left out, unless it saw all."""
    first, labels = predictor.first, predictor.labels
    settings = replace(
        first.settings,
        data=asked.data,
        skip_bad_rows=asked.skip_bad_rows,
        negative=labels.negative,
        symmetric=tuple(labels.symmetric),
        metric=asked.metric or (None if source.is_named else first.settings.metric),
    )
    dataset = build_test(source, settings, labels.type_pairs, labels.directed)
    for line in skipped_lines("test", describe_dataset(dataset)["test"]):
        logging.getLogger("rel").warning(line)
    dataset = replace(dataset, test=labels.respelt(dataset.test))
    labels.check_gold(dataset.test)

    def was_seen(text: str) -> bool:
        return any(run.has_seen(text) for run in predictor.runs)

    test, sentences = dataset.test, dataset.sentences["test"]
    seen = set(filter(was_seen, {example.text for example in test if example.text}))
    all_seen = all(example.text in seen for example in test if not example.skipped) and bool(seen)
    if not (all_seen or source.is_named or examples_hash(test) == first.record.test_hash):
        test = [example for example in test if example.text not in seen]
        sentences = [sentence for sentence in sentences if not was_seen(sentence.text)]

    sources = predictor.sources
    if not (predictor.parser or any(example.tree for example in test)):
        ready = [run.ready_parses for run in predictor.runs]  # matched by text, so safe
        sources = predictor.sources_named(ready) if any(ready) else sources

    def answer(pairs: list[Example]) -> list[Answer]:
        return [answer for _, answer in predictor.answer(pairs, sources)]

    examples, answers = zip(*predictor.answer(test, sources), strict=True)
    answered = Answered(examples, answers, dataset)
    if sentences and (find := first.entity_finder):
        answered = EndToEnd.of(answered, sentences, labels, find, answer)
    by_threshold = [{"threshold": t, **_pooled(answered.above(t).scores())} for t in THRESHOLDS]
    answered = answered.above(threshold)
    selections = [run.record.selected_on for run in predictor.runs]
    scores = answered.scores()
    if len(test) < len(dataset.test):  # the count is of all, and the score is already without them
        overlap = count_overlap(dataset.test, was_seen)
        overlap["official_unseen"] = scores["official"]
    else:
        overlap = answered.overlap(was_seen)
    facts = {
        "data": dataset.name,
        "parser": ", ".join(dict.fromkeys(one.record.description for one in sources.values())),
        "selected_on": "test" if "test" in selections else selections[0],
        "threshold": threshold,
        "by_threshold": by_threshold,
        "overlap": overlap,
        "bad_rows": dataset.bad_rows["test"],
        "left_out": len(dataset.test) - len(test),
        "training_data": all_seen,
        "same_test_set": examples_hash(test) == first.record.test_hash,
    }
    return cast(Evaluation, scores | facts), answered


def _pooled(scores: Scores) -> dict[str, float]:
    return scores["strict" if "strict" in scores else "micro"]
