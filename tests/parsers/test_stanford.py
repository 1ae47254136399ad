"""The real Stanza pipeline, on tiny models. Its HTTP client is replaced by a folder."""

import json
import shutil
from dataclasses import replace
from hashlib import md5
from types import SimpleNamespace

import pytest

from rel.parsers.conllu import format_conllu
from rel.parsers.stanford import StanfordParser
from rel.parsers.tree import check_heads
from rel.weights.errors import UserError
from tests.parsers.made_up import TREEBANK

UPOS = {"N": "NOUN", "V": "VERB", "D": "DET", "I": "ADP", "J": "ADJ", "C": "CCONJ", ".": "PUNCT"}
TREES = [replace(tree, upos=[UPOS[tag[0]] for tag in tree.xpos]) for tree in TREEBANK]
NETWORK = (
    "--lang en --no_pretrain --no_char --word_cutoff 1 --num_layers 1 --hidden_dim 32 "
    "--word_emb_dim 16 --tag_emb_dim 8 --deep_biaff_hidden_dim 16 --dropout 0 --word_dropout 0 "
    "--optim adam --lr 0.02 --no_second_optim --augment_nopunct 0 --max_steps 80 --eval_interval 80"
)


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    from stanza.models import lemmatizer, parser, tagger

    folder = tmp_path_factory.mktemp("published")
    treebank = folder / "train.conllu"
    treebank.write_text("".join(map(format_conllu, TREES)))
    english = {"lang_name": "English", "tokenize": {"tiny": {}}}
    for name, trainer, options in [
        ("pos", tagger, f"{NETWORK} --composite_deep_biaff_hidden_dim 8 --fix_eval_interval"),
        ("lemma", lemmatizer, "--dict_only"),
        ("depparse", parser, f"{NETWORK} --no_checkpoint"),
    ]:
        (folder / name).mkdir()
        paths = ["--train_file", treebank, "--eval_file", treebank, "--save_dir", folder / name]
        common = "--save_name tiny.pt --shorthand en_tiny --seed 1 --cpu"
        trainer.main([*map(str, paths), *common.split(), *options.split()])
    (folder / "tokenize").mkdir()
    (folder / "tokenize/tiny.pt").write_text("not read, as the words are given")
    names = ["tokenize", "pos", "lemma", "depparse"]
    for name in names:
        english[name] = {"tiny": {"md5": md5((folder / name / "tiny.pt").read_bytes()).hexdigest()}}
    english["packages"] = {"default": dict.fromkeys(names, "tiny")}
    (folder / "resources.json").write_text(json.dumps({"url": "mock/{filename}", "en": english}))
    return folder


@pytest.fixture
def network(monkeypatch, tmp_path):
    """Offline until `serves` names a folder."""
    state = SimpleNamespace(serves=None, requests=[])

    def download_file(url, path, *_, **__):
        state.requests.append(url)
        if not state.serves:
            raise ConnectionError
        name = "resources.json" if url.endswith(".json") else url.removeprefix("mock/")
        shutil.copy(state.serves / name, path)

    monkeypatch.setattr("stanza.resources.common.download_file", download_file)
    monkeypatch.setattr("stanza.resources.common.DEFAULT_MODEL_DIR", str(tmp_path))
    return state


def test_offline_message(network):
    with pytest.raises(UserError, match=r"download failed \(ConnectionError\).*arc-standard"):
        StanfordParser()
    assert len(network.requests) == 1


def test_downloads_once_and_parses_our_words(network, published):
    network.serves = published
    first = StanfordParser()
    network.serves, network.requests = None, []
    parser = StanfordParser()
    assert network.requests == [] and parser.identity == first.identity
    assert parser.parse([tree.words for tree in TREES]) == TREES

    odd = [["don't", "-LRB-", "New York", " ", ""], [], ["x"] * 200]
    for words, tree in zip(odd, parser.parse(odd), strict=True):
        check_heads(tree.heads)
        assert tree.words == words and tree.heads.count(0) == tree.deprels.count("root") == bool(
            words
        )
    assert parser.parse([]) == []


def test_a_damaged_model_is_fetched_again(network, published, tmp_path):
    network.serves = published
    identity = StanfordParser().identity
    (tmp_path / "en/depparse/tiny.pt").write_bytes(b"damaged")
    assert StanfordParser().identity == identity


def test_identity_follows_the_weights(network, published, tmp_path):
    network.serves = published
    identity = StanfordParser().identity
    with (tmp_path / "en/depparse/tiny.pt").open("ab") as file:
        file.write(b"\0")
    assert StanfordParser().identity != identity


def test_unknown_language(network, published):
    network.serves = published
    with pytest.raises(UserError, match="cannot load a parser for 'xx'"):
        StanfordParser("xx")
