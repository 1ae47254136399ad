import random
from collections import Counter
from dataclasses import replace

import pytest

from rel.data.splits import hold_out, nested_part, sentence_letters, stratified_folds
from rel.example import Entity, Example
from rel.weights.errors import UserError


def examples(sentences, labels):
    return [
        Example(str(n), f"a b {sentence}", Entity(0, 1), Entity(2, 3), label)
        for n, (sentence, label) in enumerate(zip(sentences, labels, strict=True))
    ]


def test_classes_are_shared_out_evenly():
    rows = examples(range(151), "a" * 100 + "b" * 50 + "c")
    assert Counter(e.label for e in hold_out(rows, 0.2, 0)[1]) == {"a": 20, "b": 10}
    for _, held, _ in stratified_folds(rows, 5, 0):
        assert Counter(e.label for e in held if e.label != "c") == {"a": 20, "b": 10}


@pytest.mark.parametrize("seed", range(20))
def test_a_sentence_stays_on_one_side(seed):
    rng = random.Random(seed)
    rows = examples(rng.choices(range(100), k=200), rng.choices("abcd", [50, 20, 5, 1], k=200))
    folds = stratified_folds(rows, 4, seed)
    assert Counter(e for _, held, _ in folds for e in held) == Counter(rows)
    train, test, _ = hold_out(rows, 0.2, seed)
    assert 35 <= len(test) <= 45
    assert {e.label for e in train} == {e.label for e in rows}
    for kept, held, *_ in [(train, test), *folds]:
        assert len(kept) + len(held) == len(rows)
        assert not {e.text for e in kept} & {e.text for e in held}


def test_smaller_parts_lie_in_larger_ones_and_keep_every_class_s_share():
    rows = examples(range(151), "a" * 100 + "b" * 50 + "c")
    parts = {size: nested_part(rows, size, 0) for size in range(3, 152)}
    for size, part in parts.items():
        counts = Counter(e.label for e in part)
        assert len(part) == size and set(parts.get(size - 1, [])) < set(part)
        assert counts["c"] == 1 and abs(counts["a"] - 2 * counts["b"]) <= 1
    assert parts[151] == rows
    assert (
        nested_part(rows[::-1], 30, 0) == parts[30][::-1] and nested_part(rows, 30, 1) != parts[30]
    )
    unread = replace(rows[0], label="d", skipped="too long")
    for size in 2, 152:
        with pytest.raises(UserError, match="from 3, one for each label, to the 151 training"):
            nested_part([*rows, unread], size, 0)


def test_only_the_split_seed_decides():
    rows = examples(range(100), "ab" * 50)
    held = set(hold_out(rows, 0.2, 0)[1])
    assert set(hold_out(rows[::-1], 0.2, 0)[1]) == held
    assert set(hold_out(rows, 0.2, 1)[1]) != held


def test_too_few_sentences():
    rows = examples([0, 0, 0, 0], "abab")
    with pytest.raises(UserError, match="too few different sentences"):
        hold_out(rows, 0.2, 0)
    with pytest.raises(UserError, match="the folds must number"):
        stratified_folds(rows, 2, 0)


@pytest.mark.parametrize("seed", range(5))
def test_a_document_and_a_sentences_twins_stay_on_one_side(seed):
    rows = [replace(e, document=f"d{int(e.id) // 4}") for e in examples(range(160), "ab" * 80)]
    rows += [
        replace(e, id=f"{e.id}'", text=f"{e.text.upper()} “.”", document=None) for e in rows[::8]
    ]
    for kept, held, unit in [hold_out(rows, 0.2, seed), *stratified_folds(rows, 4, seed)]:
        kept, held = ({int(e.id.rstrip("'")) // 4 for e in side} for side in (kept, held))
        assert unit == "document" and 6 <= len(held) <= 12 and not kept & held


def test_one_document_is_split_by_its_sentences():
    rows = [replace(e, document="d") for e in examples(range(50), "ab" * 25)]
    _, held, unit = hold_out(rows, 0.2, 0)
    assert (len(held), unit) == (10, "sentence")
    assert [len(fold.held_out) for fold in stratified_folds(rows, 5, 0)] == [10] * 5


def test_only_case_spacing_and_punctuation_are_ignored():
    assert sentence_letters("Él dit « oui ».") == sentence_letters("él dit oui")
    assert sentence_letters("A-b, c.") == sentence_letters("a b c…")
    assert len({sentence_letters(text) for text in ("कुल", "कल", "雨", "雪", "?", "!")}) == 6
