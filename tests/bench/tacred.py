"""A made-up set of TACRED's size: how long it takes to get ready, and xlnet-large's first steps."""

import json
import multiprocessing
import random
import time
from dataclasses import replace

from rel.data.datasets import load_dataset
from rel.encoders import load_subwords
from rel.models.rbert.marking import Marker
from rel.models.registry import run_settings
from rel.runtime import Runtime
from rel.training.classifier.learner import Learner
from rel.training.classifier.prepared import PreparedRun
from rel.training.loop import fit
from rel.weights.checkpoint import load_vocabulary
from tests.bench.harness import peak_gb
from tests.bench.materials import random_encoder

SIZES = {"train": 68_124, "dev": 22_631, "test": 15_509}
STEPS = 4


def measure(folder):
    words = [word for x in load_dataset("semeval2010").train for word in x.text.split()]
    chooser = random.Random(0)
    (folder / "tacred").mkdir()
    for split, size in SIZES.items():
        records = [made_up_record(f"{split}-{number}", words, chooser) for number in range(size)]
        (folder / "tacred" / f"{split}.json").write_text(json.dumps(records))
    plm = random_encoder("xlnet-large", folder / "plm")
    config = run_settings(data="tacred", data_dir=folder, parser="given", plm=plm, recipe="thesis")
    process = multiprocessing.get_context("spawn").Process(target=_run, args=(config,))
    process.start()
    process.join()


def made_up_record(name, words, chooser):
    size = chooser.randint(12, 60)
    start, (subject, object_) = (
        chooser.randrange(len(words) - size),
        chooser.sample(range(0, size - 1, 2), 2),
    )
    return {
        "id": name,
        "relation": chooser.choice(["no_relation", "per:title", "org:members"]),
        "token": words[start : start + size],
        **{"subj_start": subject, "subj_end": subject + 1, "subj_type": "PERSON"},
        **{"obj_start": object_, "obj_end": object_, "obj_type": "TITLE"},
        "stanford_head": [str(chooser.randint(at > 0, at)) for at in range(size)],
        "stanford_deprel": ["ROOT", *chooser.choices(["nmod", "case", "nsubj"], k=size - 1)],
        "stanford_pos": ["NN"] * size,
        "stanford_ner": ["O"] * size,
    }


def _run(config):
    started = time.perf_counter()
    dataset = PreparedRun.prepare(config).dataset
    marker = Marker(
        load_subwords(load_vocabulary(config.plm, "xlnet")), "plain", range(4), "words", 512
    )
    inputs = marker.mark(dataset.train + dataset.dev + dataset.test)
    print(f"\n### A made-up set of TACRED's size\n\n{len(inputs):,} records read, given paths and")
    print(f"tokenised in {time.perf_counter() - started:.1f} s, at a peak of {peak_gb():.2f} GB.")

    dataset = replace(dataset, train=dataset.train[: 16 * STEPS], dev=[], test=[])
    learner = Learner(config, dataset, Runtime.choose())
    schedule = replace(config.schedule(dataset), epochs=1, checkpoints=1, select=None)
    history = fit(learner.network, learner.items, schedule, learner.runtime, quiet=True)
    print(f"xlnet-large, with random weights, took {STEPS} steps in {history.seconds:.1f} s,")
    print(f"at a mean loss of {history.curve[0]['loss']:.2f} and a peak of {peak_gb():.1f} GB.")
