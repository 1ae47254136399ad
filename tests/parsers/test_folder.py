import json
from dataclasses import replace

import pytest
import torch

from rel.parsers.folder import Card, folder_identity, read_card, read_weights, write_folder
from rel.weights.errors import UserError

CARD = Card("arc-standard", "ud", "en", "shipped", {"size": 2}, {"labels": ["é"]}, {"uas": 1.0})
TENSORS = {"weight": torch.tensor([0.1, 2.0]), "ids": torch.tensor([70_000])}


@pytest.fixture
def folder(tmp_path):
    write_folder(tmp_path / "parser", CARD, TENSORS)
    return tmp_path / "parser"


@pytest.mark.parametrize("half", [False, True])
def test_round_trip(tmp_path, half):
    write_folder(tmp_path, CARD, TENSORS, half)
    assert read_card(tmp_path) == CARD
    weight = TENSORS["weight"].half().float() if half else TENSORS["weight"]
    torch.testing.assert_close(read_weights(tmp_path), TENSORS | {"weight": weight}, rtol=0, atol=0)


def test_identity_follows_what_decides_a_parse(folder, tmp_path):
    def identity(card=CARD, tensors=TENSORS):
        write_folder(tmp_path, card, tensors)
        return folder_identity(tmp_path)

    assert identity(replace(CARD, scores={}, origin="trained")) == folder_identity(folder)
    assert identity(replace(CARD, settings={"size": 3})) != folder_identity(folder)
    assert identity(tensors=TENSORS | {"weight": torch.zeros(2)}) != folder_identity(folder)


@pytest.mark.parametrize(
    ("change", "message"),
    [({"format": 3}, "upgrade rel"), ({"format": None}, "damaged"), ({"origin": "x"}, "'origin'")],
)
def test_bad_card(folder, change, message):
    path = folder / "parser.json"
    path.write_text(json.dumps(json.loads(path.read_text(encoding="utf-8")) | change))
    with pytest.raises(UserError, match=message):
        read_card(folder)


@pytest.mark.parametrize("damage", [lambda data: data[:-3], lambda data: data[:-1] + b"\x7f"])
def test_damaged_weights(folder, damage):
    path = folder / "weights.safetensors"
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(UserError, match=r"weights\.safetensors: .*damaged"):
        read_weights(folder)


def test_other_folder(tmp_path):
    with pytest.raises(UserError, match="not a parser's folder"):
        read_card(tmp_path)
