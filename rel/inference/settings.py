"""What `predict` looks for, and what it gives back."""

from dataclasses import dataclass

from rel.settings import PLACE, Settings, option


@dataclass(frozen=True, kw_only=True)
class PredictSettings(Settings):
    entities: str | None = option(
        None, "for text that marks none: a file of terms, or noun-phrases", tags=[PLACE]
    )
    threshold: float = option(
        0.0, "a relation with a lower probability counts as none", least=0, most=1
    )
    probabilities: bool = option(False, "also give every class's probability")
    all_pairs: bool = option(False, "of a row with many entities, give unrelated pairs too")
    skip_bad_rows: bool = option(False, "give an error in the place of a bad row, and go on")
