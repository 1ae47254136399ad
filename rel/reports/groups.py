"""Configurations: the runs that differ only in their seed."""

import os
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

from rel.data.settings import DataSettings
from rel.data.sources import NAMED_SETS
from rel.reports.runs import Run
from rel.run_folder import ParserRecord
from rel.settings import INCIDENTAL, flag_of
from rel.weights.architecture import ALIAS_OF, ALIASES
from rel.weights.errors import UserError

Flags = Mapping[str, Any]

NO_DECAY = ("layer_decay", 1)


@dataclass(frozen=True, eq=False)
class Group:
    flags: Flags  # data and plm, and every other setting that is not at its default
    parser: ParserRecord
    parser_name: str  # its description, made unique if two parsers share one
    runs: Sequence[Run]  # in order of seed
    trained_as: Path | None  # the first run on its training data, if that data's name is ambiguous

    @property
    def has_path(self) -> bool:
        return self.parser.name != "none"

    @property
    def pathless_flags(self) -> Flags:
        """Those that would still have an effect with no parser."""
        return without(self.flags, self.runs[0].settings.idle_without_trees())

    @property
    def path_name(self) -> str:
        return self.parser_name + (f", {self.parser.scheme}" if self.parser.scheme else "")

    @property
    def tuned(self) -> bool:
        return self.runs[0].trials > 0

    def settings_name(self, shared: Collection[str]) -> str:
        """What sets it apart, other than its parser."""
        tuned = "(tuned)" if self.tuned else ""
        data = f"(the training data of {self.trained_as})" if self.trained_as else ""
        return " ".join(filter(None, (as_typed(without(self.flags, shared)), tuned, data)))

    @property
    def on_test(self) -> bool:
        return self.runs[0].record.selected_on == "test"

    @property
    def scores(self) -> list[float]:
        return [run.official for run in self.runs]


def group_runs(runs: Sequence[Run]) -> list[Group]:
    """In the order of the arguments."""
    members = defaultdict(list)
    identities = defaultdict(set)
    for run, trained_as in zip(runs, _training_marks(runs), strict=True):
        parser = run.record.parser
        members[tuple(_flags(run).items()), parser, trained_as, run.trials > 0].append(run)
        identities[parser.description].add(parser.identity)
    groups = []
    for (flags, parser, trained_as, _), seeds in members.items():
        seeds.sort(key=lambda run: run.settings.seed)
        for first, second in pairwise(seeds):
            if first.folder.samefile(second.folder):
                raise UserError(f"{second.folder}: this run is given twice")
            if first.settings.seed == second.settings.seed:
                raise UserError(
                    f"{first.folder} and {second.folder}: the same settings and the same seed, "
                    "which would count twice; give one of them"
                )
            _check_schedules(first, second)
        name = parser.description
        if len(identities[name]) > 1:
            name += f" {parser.identity!s:.8}"
        groups.append(Group(dict(flags), parser, name, seeds, trained_as))
    return groups


def baseline_of(group: Group, groups: Sequence[Group]) -> Group | None:
    """The same settings and training data, with `--parser none`."""
    for other in groups:
        is_alike = (other.flags, other.trained_as) == (group.pathless_flags, group.trained_as)
        if group.has_path and not other.has_path and is_alike:
            _check_schedules(group.runs[0], other.runs[0])
            return other
    return None


def _training_marks(runs: Sequence[Run]) -> list[Path | None]:
    """A file can change and keep its name, so the same data flags may stand for several pools."""
    pools_by_flags: dict[object, list[list[Run]]] = defaultdict(list)
    places = []
    for run in runs:
        flags = tuple(flag for flag in _flags(run).items() if flag[0] in DataSettings.defaults())
        pools = pools_by_flags[flags]
        pool = next((pool for pool in pools if all(map(run.shares_training, pool))), [])
        if not pool:
            pools.append(pool)
        pool.append(run)
        places.append((pools, pool[0].folder))
    return [first if len(pools) > 1 else None for pools, first in places]


def _check_schedules(*runs: Run) -> None:
    """The same flags can mean another recipe, as the default improves between versions."""

    def in_effect(run: Run) -> dict[str, Any]:
        """A setting that is off counts as absent, as it is from versions before it."""
        settings = without(run.result["schedule"], ("seed", "accumulation"))
        return {n: value for n, value in settings.items() if value and (n, value) != NO_DECAY}

    if in_effect(runs[0]) != in_effect(runs[1]):
        raise UserError(
            f"{runs[0].folder} and {runs[1].folder}: the same flags gave different recipes, "
            "in different versions of rel; train the older one again, or report them apart"
        )


def without(flags: Flags, names: Collection[str]) -> dict[str, Any]:
    return {name: value for name, value in flags.items() if name not in names}


def shared_flags(groups: Sequence[Group]) -> dict[str, Any]:
    first = groups[0].flags
    return {n: value for n, value in first.items() if all(g.flags.get(n) == value for g in groups)}


def as_typed(flags: Flags) -> str:
    return " ".join(
        flag_of(name if value else f"no_{name}")
        if isinstance(value, bool)
        else f"{flag_of(name)} {' '.join(value) if isinstance(value, tuple) else value}"
        for name, value in flags.items()
    )


def _flags(run: Run) -> dict[str, Any]:
    settings, parser = run.settings, run.record.parser.name
    # Some defaults follow the kind of parser, and a parser's folder may be gone.
    usual = type(settings)(data="", parser="lal" if parser == "folder" else parser).completed()
    changed = {n: value for n, value in asdict(settings).items() if value != getattr(usual, n)}
    idle = (
        settings.tagged(INCIDENTAL) + settings.idle_without_trees()
        if parser == "none"
        else settings.tagged(INCIDENTAL)
    )
    named = settings.data.lower() in NAMED_SETS
    always = {
        "data": run.result["data"] if named else _tidied(settings.data, NAMED_SETS),
        "plm": ALIAS_OF.get(settings.plm, _tidied(settings.plm, ALIASES)),
    }
    # The parser's record states the parser and its scheme.
    return always | without(changed, (*always, *idle, "seed", "parser", "scheme"))


def _tidied(path: str, names: Collection[str]) -> str:
    """`./data/` is `data`, but a folder `./bert-base` must not pass for the encoder."""
    tidy = os.path.normpath(path)
    return path if tidy in names else tidy
