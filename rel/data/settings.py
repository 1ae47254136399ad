"""Which data to load, and how to label and split it."""

from dataclasses import dataclass
from typing import ClassVar

from rel.data.sets import NAMED_SETS
from rel.scoring import METRICS
from rel.settings import INCIDENTAL, PLACE, Settings, option

TEST_FRACTION = 0.2


@dataclass(frozen=True, kw_only=True)
class DataSettings(Settings):
    data: str = option(
        help=f"a file, a folder of train, dev and test files, or one of {', '.join(NAMED_SETS)}",
        tags=[PLACE],
    )
    data_dir: str | None = option(
        None,
        "where named sets are kept (default: $REL_DATA, or the cache)",
        tags=[PLACE, INCIDENTAL],
    )
    negative: str | None = option(None, "the label that means no relation")
    no_negative: bool = option(False, "no label means that there is no relation")
    symmetric: tuple[str, ...] = option(
        (), "labels for which the order of e1 and e2 does not matter"
    )
    metric: str | None = option(None, "the score (default: a named set's own, or micro)", METRICS)
    skip_bad_rows: bool = option(
        False,
        "go on past rows that cannot be read; in a test split they count as missed",
        tags=[INCIDENTAL],
    )
    negative_ratio: float | None = option(
        None, "train on at most this many negatives for each positive", least=0
    )
    test_fraction: float = option(
        TEST_FRACTION,
        "hold this share out, if there is no test split; 0 trains on everything",
        least=0,
        most=0.9,
    )
    dev_fraction: float = option(0.0, "hold this share of training out as dev", least=0, most=0.9)
    train_size: int | None = option(
        None, "train on this many examples, a stratified part that larger ones contain", least=1
    )
    split_seed: int = option(0, "for held-out parts and --train-size, which never follow --seed")

    finds_entities: ClassVar[bool] = False  # whether the model needs every sentence, paired or not

    def check(self) -> None:
        super().check()
        if self.no_negative:
            self.refuse_changed(["negative", "negative_ratio"], "contradicts --no-negative")
        if self.finds_entities:
            self.refuse_changed(["train_size"], "picks pairs, but this model trains on sentences")
