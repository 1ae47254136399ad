"""Run folders written as JSON, with made-up answers and their true scores."""

import random
from dataclasses import asdict
from itertools import takewhile

from rel.data.labels import Labels
from rel.models.registry import run_settings
from rel.run_folder import ParserRecord, Record
from rel.scoring import score, semeval2010, semeval2018
from rel.weights.storage import write_json

LABELS = {
    "semeval2010": semeval2010.LABELS,
    "semeval2018": semeval2018.LABELS,
    "tacred": ("no_relation", "per:title", "org:founded"),
    "micro": ("Other", "causes", "part of"),
    "macro": ("Other", "causes", "part of"),
    "directed-macro": ("Other", "owns(e1,e2)", "owns(e2,e1)", "likes(e1,e2)"),
}


def answers(metric, wrong=(), size=60, prefix="", path=None):
    """The labels in turn, and sentences that grow. Those in `wrong` get the next label."""
    labels = LABELS[metric]
    return [
        {
            "id": f"{prefix}{i}",
            "gold": labels[i % len(labels)],
            "predicted": labels[(i + (i in wrong)) % len(labels)],
            "words": 5 + i,
            "distance": i % 2,
            "text": f"sentence {prefix}{i} | 50% <b>",
            "path": path and f"a ← {path} → b",
        }
        for i in range(size)
    ]


def noisy(metric, size, seed, accuracy=0.7):
    chooser = random.Random(seed)
    return [
        row | {"predicted": chooser.choice(LABELS[metric])} if chooser.random() > accuracy else row
        for row in answers(metric, size=size)
    ]


def scored(rows, metric):
    return score([row["gold"] for row in rows], [row["predicted"] for row in rows], metric)


def write_run(folder, wrong=(), origin="shipped", identity="1", fold_wrong=None, **flags):
    """`fold_wrong` gives each fold's wrong answers."""
    config = run_settings(**{"data": "sample", "folds": len(fold_wrong or ())} | flags)
    data = {"semeval": "semeval2010"}.get(config.data, config.data)
    metric = next((name for name in LABELS if data.startswith(name)), "micro")
    parser = ParserRecord("none", "none")
    if config.parser != "none":
        description = f"{config.parser} ({origin} weights)"
        parser = ParserRecord(config.parser, description, identity, "ud", config.scheme or "sb")
    on = {"semeval2010": "test", "tacred": "dev"}.get(metric) if "recipe" in flags else None
    rows = answers(metric, wrong)
    scores, folds = scored(rows, metric), []
    labels = Labels(LABELS[metric], scores["negative"], False, [], [], None)
    Record(asdict(config), asdict(labels), parser, {}, metric, on).save(folder)
    for number, missed in enumerate(fold_wrong or (), 1):
        held_out = answers(metric, missed, 12, f"{number}.", parser.scheme)
        folds.append(scored(held_out, metric))
        write_json(folder / f"folds/{number}.json", {"scores": folds[-1], "answers": held_out})
    early = scored(answers(metric, range(30)), metric)
    result = scores | {
        "selected": {"epoch": 3, "checkpoint": config.seed},
        "early_stopping": early | {"selected": {"epoch": 1, "checkpoint": 2}},
        "cross_validation": {"folds": folds} if folds else None,
        "data": data,
        "examples": {"train": config.train_size or 1000, "test": len(rows)},
        "schedule": {"lr": config.lr or 1e-3, "checkpoints": 2},
        "curve": [
            {
                "epoch": 1 + i // 2,
                "checkpoint": i % 2,
                "accuracy": 80 + i + config.seed,
                "loss": 4 - i,
            }
            | ({"official": 70 + i + config.seed} if on else {})
            for i in range(4)
        ],
    }
    write_json(folder / "answers.json", rows)
    write_json(folder / "result.json", result)
    return folder


def official(metric, wrong, size=60):
    return scored(answers(metric, wrong, size), metric)["official"]


def cells(markdown, title):
    """The rows of the first table whose title has these words, without the header."""
    section = next(part for part in markdown.split("## ") if title in part.partition("\n")[0])
    lines = takewhile(bool, section.splitlines()[4:])
    return [[cell.strip() for cell in line[1:-1].split(" | ")] for line in lines]
