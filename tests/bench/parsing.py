"""The shipped parsers, beside spaCy and a Stanza pipeline of the default English one's size."""

import contextlib
import io
import json
import logging
import random
from importlib.util import find_spec

import torch

import rel
from rel.data.datasets import load_dataset
from rel.parsers.conllu import format_conllu
from rel.parsers.tokeniser import word_spans
from tests.bench.harness import print_table, race
from tests.bench.materials import has_int8

SPACY = "en_core_web_trf"  # a peer if it is installed


def compare(folder, rounds):
    texts = [example.text for example in load_dataset("semeval2010").test]
    sentences = [[text[start:end] for start, end in word_spans(text)] for text in texts]
    chunks = [random.Random(number).sample(sentences, 300) for number in range(rounds + 1)]
    build_stanza(folder, rel.load_parser("arc-standard", device="cpu").parse(sentences[:40]))
    contenders = {
        name: (our_parsing, name, "auto", chunks) for name in ("lal", "hpsg", "arc-standard")
    }
    if has_int8():
        contenders["lal, int8"] = (our_parsing, "lal", "int8", chunks)
    contenders["Stanza"] = (stanza_parsing, folder, chunks)
    if find_spec(SPACY):
        for batch in 16, 64:
            contenders[f"spaCy, batches of {batch}"] = (spacy_parsing, chunks, batch)
    print_table("Parsing SemEval-2010's sentences", "words/s", race(contenders, rounds), "lal")


def our_parsing(turn, name, precision, chunks):
    _take_turns(turn, rel.load_parser(name, "ud", device="cpu", precision=precision).parse, chunks)


def spacy_parsing(turn, chunks, batch):
    """Only the components that a parse needs, on sentences in order of length."""
    import spacy
    from spacy.tokens import Doc

    nlp = spacy.load(SPACY, enable=["transformer", "parser"])

    def parse(sentences):
        docs = [Doc(nlp.vocab, words) for words in sorted(sentences, key=len)]
        return list(nlp.pipe(docs, batch_size=batch))

    _take_turns(turn, parse, chunks)


def stanza_parsing(turn, folder, chunks):
    import stanza

    models = {
        f"{p}_{d}_charlm_path": str(folder / f"{d}.pt")
        for p in ("pos", "depparse")
        for d in ("forward", "backward")
    }
    models |= {f"{p}_pretrain_path": str(folder / "vectors.pt") for p in ("pos", "depparse")}
    pipeline = stanza.Pipeline(
        "en",
        dir=str(folder),
        processors="tokenize,pos,lemma,depparse",
        tokenize_pretokenized=True,
        download_method=None,
        use_gpu=False,
        logging_level="ERROR",
        **models,
    )
    _take_turns(turn, pipeline, chunks)


def _take_turns(turn, parse, chunks):
    turn()
    for sentences in chunks:
        parse(sentences)
        turn(sum(map(len, sentences)))


def build_stanza(folder, trees):
    """Its trainers' default sizes, with both character models, after one step of training.

    The lemmatiser is only a dictionary, which is faster than the published one.
    """
    from stanza.models import charlm, lemmatizer, parser, tagger
    from stanza.models.common.char_model import CharacterLanguageModel
    from stanza.models.common.pretrain import Pretrain, PretrainedWordVocab
    from stanza.models.common.vocab import CharVocab

    logging.getLogger("stanza").setLevel(logging.ERROR)
    treebank, words = (
        folder / "train.conllu",
        sorted({word for tree in trees for word in tree.words}),
    )
    treebank.write_text("".join(map(format_conllu, trees)), encoding="utf-8")
    vocabulary = PretrainedWordVocab(words)
    vectors = Pretrain(vocab=vocabulary, emb=torch.randn(len(vocabulary), 100))
    vectors.save(str(folder / "vectors.pt"))
    characters = {"char": CharVocab([list(" \n".join(words))])}
    for direction in "forward", "backward":
        model = CharacterLanguageModel(
            vars(charlm.build_argparse().parse_args([])),
            characters,
            is_forward_lm=direction == "forward",
        )
        model.save(str(folder / f"{direction}.pt"))
    network = [
        *("--lang", "en", "--max_steps", 1, "--eval_interval", 1, "--no_second_optim", "--charlm"),
        *("--wordvec_pretrain_file", folder / "vectors.pt", "--charlm_shorthand", "en"),
        *(
            "--charlm_forward_file",
            folder / "forward.pt",
            "--charlm_backward_file",
            folder / "backward.pt",
        ),
    ]
    trainers = {
        "pos": (tagger, network),
        "lemma": (lemmatizer, ["--dict_only"]),
        "depparse": (parser, [*network, "--no_checkpoint"]),
    }
    for name, (learner, options) in trainers.items():
        (folder / "en" / name).mkdir(parents=True)
        files = [
            "--train_file",
            treebank,
            "--eval_file",
            treebank,
            "--save_dir",
            folder / "en" / name,
        ]
        with contextlib.redirect_stdout(io.StringIO()):
            learner.main(
                [
                    *map(str, [*files, *options]),
                    "--save_name",
                    "a.pt",
                    "--shorthand",
                    "en_a",
                    "--cpu",
                ]
            )
    names = ("tokenize", *trainers)
    english = {name: {"a": {}} for name in names} | {
        "lang_name": "English",
        "packages": {"default": dict.fromkeys(names, "a")},
    }
    (folder / "resources.json").write_text(json.dumps({"en": english}))
