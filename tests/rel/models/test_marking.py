"""Our own signs, in vocabularies that lack them."""

import json
from dataclasses import replace

import pytest

import rel
from rel.data.rows import parse_row
from rel.encoders import load_subwords
from rel.models.rbert.marking import SIGNS, Marker, stand_ins
from rel.weights.checkpoint import Vocabulary, load_vocabulary
from rel.weights.word_list import wordpiece_json
from tests.tiny import toy_rows

EXAMPLE = parse_row(toy_rows(1)[0], "toy", "1")


def test_xlnet_reads_every_arrow_and_typed_marker(data_dir):
    subwords = load_subwords(load_vocabulary(str(data_dir / "xlnet_vocabulary"), "xlnet"))
    signs = stand_ins(subwords)
    assert signs == {"^": "~", "←": "<", "→": ">", "↔": "="}
    overlapping = replace(EXAMPLE, e2=EXAMPLE.e1)
    for chosen, is_lost in ({}, True), (signs, False):
        for x in Marker(subwords, "typed", [], "labelled", 512, chosen).mark(
            [EXAMPLE, overlapping]
        ):
            assert (subwords.unknown in x.sentence) == (subwords.unknown in x.path) == is_lost


@pytest.mark.parametrize("characters", ["", "@#<", "@#*^←→↔"])
def test_the_signs_are_distinct_known_pieces(characters):
    pieces = ["[UNK]", "[CLS]", "[SEP]", "[MASK]", *"abcdefg", *characters]
    subwords = load_subwords(Vocabulary("tokenizer.json", wordpiece_json(pieces, {})))
    signs = stand_ins(subwords)
    found = {piece for (piece,) in subwords.split([" " + signs.get(s, s) for s in SIGNS])}
    assert len(found - {subwords.unknown}) == len(SIGNS)
    assert signs.keys().isdisjoint(characters)


def test_a_run_keeps_the_pieces_that_it_was_trained_on(
    tiny_xlnet, toy_data, toy_settings, tmp_path
):
    settings = toy_settings | {"plm": tiny_xlnet, "epochs": 1, "path": "labelled"}
    rel.train(toy_data, out=tmp_path, **settings)

    def unknown_pieces():
        network = rel.load(tmp_path).predictor.first.network
        return network.encode([EXAMPLE])[0].path.count(network.subwords.unknown)

    assert unknown_pieces() == 0
    record = json.loads((tmp_path / "config.json").read_text(encoding="utf-8"))
    del record["network"]["signs"]  # as earlier releases wrote it
    (tmp_path / "config.json").write_text(json.dumps(record))
    assert unknown_pieces() == 4
