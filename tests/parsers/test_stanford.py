"""The real Stanza pipeline, on tiny models. Its HTTP client is replaced by a folder."""

import json
import re
import shutil
from contextlib import chdir
from dataclasses import replace
from hashlib import md5
from types import SimpleNamespace
from unittest.mock import patch

import pytest

import rel
from rel.data.rows import parse_row
from rel.parsers.conllu import Multiword, format_conllu
from rel.parsers.stanford import StanfordParser
from rel.parsers.tree import Tree, check_heads
from rel.parsing.settings import TreeSettings
from rel.parsing.tree_source import TreeSource
from rel.weights.errors import UserError
from tests.parsers.made_up import TREEBANK

UPOS = {"N": "NOUN", "V": "VERB", "D": "DET", "I": "ADP", "J": "ADJ", "C": "CCONJ", ".": "PUNCT"}
TREES = [replace(tree, upos=[UPOS[tag[0]] for tag in tree.xpos]) for tree in TREEBANK]
NETWORK = (
    "--lang en --no_pretrain --no_char --word_cutoff 1 --num_layers 1 --hidden_dim 32 "
    "--word_emb_dim 16 --tag_emb_dim 8 --deep_biaff_hidden_dim 16 --dropout 0 --word_dropout 0 "
    "--optim adam --lr 0.02 --no_second_optim --augment_nopunct 0 --max_steps 80 --eval_interval 80"
)
TOKENISER = (
    "--txt_file text --label_file labels --dev_txt_file text --dev_label_file labels "
    "--mwt_json_file mwt.json --conll_file out.conllu --steps 60 --eval_steps 60 --lr0 0.02 "
    "--hidden_dim 16 --batch_size 4 --max_seqlen 30 --dropout 0 --unit_dropout 0 --tok_noise 0"
)
EXPANDER = "--train_file gold.conllu --eval_file gold.conllu --gold_file gold.conllu --dict_only"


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


# A bar ends a token, and a plus ends one of several words.
FOREIGN = ["Le| vent| vient| du+ nord|.|", "风暴|导致|洪水|。|", "Le| chat| va| au+ port|.|"]
CONTRACTIONS = {"du": ["de", "le"], "au": ["à", "le"]}


@pytest.fixture(scope="module")
def french(published, tmp_path_factory):
    """The same models under another language's name, with a tokeniser and an expander."""
    from stanza.models import mwt_expander, tokenizer

    folder = shutil.copytree(published, tmp_path_factory.mktemp("french") / "models")
    texts = [re.sub(r"[|+]", "", line) for line in FOREIGN]
    marks = [re.sub(r"[^|+]", "0", line)[:-2] + "2" for line in FOREIGN]
    blocks = []
    for line in FOREIGN:
        words, multiwords = [], []
        for token in re.split(r"[|+] ?", line)[:-1]:
            if token in CONTRACTIONS:
                multiwords.append(Multiword(len(words) + 1, len(words) + 2, token))
            words += CONTRACTIONS.get(token, [token])
        tree = Tree(words, list(range(len(words))), ["dep"] * len(words))
        blocks.append(format_conllu(tree, multiwords=multiwords))
    files = {
        "text": "\n\n".join(texts),
        "labels": "\n\n".join(line.replace("0|", "1").replace("0+", "3") for line in marks),
        "gold.conllu": "".join(blocks),
        "mwt.json": json.dumps([[pair, 1] for pair in CONTRACTIONS.items()]),
    }
    for name, content in files.items():
        (folder / name).write_text(content, encoding="utf-8")
    common = "--save_name tiny.pt --shorthand fr_tiny --lang fr --seed 1 --cpu"
    with chdir(folder):
        tokenizer.main(f"{common} --save_dir tokenize {TOKENISER}".split())
        mwt_expander.main(f"{common} --save_dir mwt {EXPANDER}".split())
    resources = json.loads((folder / "resources.json").read_text())
    resources["fr"] = listed = resources.pop("en")
    for name in "tokenize", "mwt":
        listed[name] = {"tiny": {"md5": md5((folder / name / "tiny.pt").read_bytes()).hexdigest()}}
        listed["packages"]["default"][name] = "tiny"
    (folder / "resources.json").write_text(json.dumps(resources))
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


def test_another_language_is_tokenised_by_stanza(network, french, command, tmp_path):
    network.serves = french
    (text := tmp_path / "in.txt").write_text("Le vent vient du nord.\n风暴导致洪水。", "utf-8")
    out = command("parse", text, parser="stanford", lang="fr")[1]
    forms = [" ".join(line.split("\t")[:2]) for line in out.splitlines() if "\t" in line]
    assert forms[3:7] == ["4-5 du", "4 de", "5 le", "6 nord"]
    assert forms[8:] == ["1 风暴", "2 导致", "3 洪水", "4 。"]
    (tree,) = rel.load_parser("stanford", lang="fr").parse(["Le chat va au port."])
    assert tree.words == ["Le", "chat", "va", "à", "le", "port", "."]


@pytest.mark.parametrize(
    ("row", "collapse", "words"),
    [
        ("Le <e1>vent</e1> vient du <e2>nord</e2>.", False, "Le|vent|vient|du|nord|."),
        ("<e1>Le vent</e1> vient\n\ndu <e2>nord</e2>.", True, "Le vent|vient|du|nord|."),
        ("Le <e1>vent</e1> vient d<e2>u nord</e2>.", False, "Le|vent|vient|d|u|nord|."),
        ("<e1>风暴</e1>导致<e2>洪</e2>水。", False, "风暴|导致|洪|水|。"),
    ],
)
def test_its_tokens_spell_the_text_and_end_with_the_entities(network, french, row, collapse, words):
    network.serves = french
    source = TreeSource(TreeSettings(parser="stanford", lang="fr", collapse_entities=collapse))
    with patch.object(StanfordParser, "parse", wraps=source.parser.parser.parse) as parse:
        (example,) = source.attach([parse_row(row, "row", "1")])
    check_heads(example.tree.heads)
    assert "|".join(example.tree.words) == words
    assert ("de" in parse.call_args.args[0][0]) == ("du" in words)


def test_a_run_keeps_the_tokeniser_that_it_was_trained_with(
    network, french, tiny_bert, tmp_path, caplog
):
    network.serves = french
    texts = ["<e1>风暴</e1>导致<e2>洪水</e2>。", "Le <e1>vent</e1> vient du <e2>nord</e2>."]
    rows = [
        {"text": text, "label": label} for text, label in zip(texts, ["a", "Other"], strict=True)
    ]
    flags = {"plm": tiny_bert, "parser": "stanford", "lang": "fr", "epochs": 1, "test_fraction": 0}
    folder = rel.train(rows, out=tmp_path / "run", **flags).folder

    def words_read():
        (source,) = rel.load(folder).predictor.sources.values()
        return source.attach([parse_row(texts[0], "row", "1")])[0].tree.words

    assert words_read() == ["风暴", "导致", "洪水", "。"]
    config = folder / "config.json"
    config.write_text(config.read_text().replace("+tokens", ""))  # as earlier releases wrote it
    assert words_read() == list("风暴导致洪水。")
    assert "not those used in training" not in caplog.text


def test_odd_text_is_still_spelt_by_its_tokens(network, french):
    network.serves = french
    texts = ["", " a\tb\u00a0 c ", "x" * 1200, "\u200b😀\x1f\x07e\u0301 du", "\ufeff", " ", "<PAD>"]
    for batch in texts, *([text] for text in texts[::5]):
        found = StanfordParser("fr").tokenise(batch, [()] * len(batch))
        assert ["".join("".join(t).split()) for t in found] == ["".join(t.split()) for t in batch]
