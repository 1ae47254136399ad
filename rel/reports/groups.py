"""Configurations: the runs that differ only in their seed."""

import os
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import pairwise
from typing import Any

from rel.data.sources import NAMED_SETS
from rel.parsing.settings import NEEDS_TREES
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

    @property
    def has_path(self) -> bool:
        return self.parser.name != "none"

    @property
    def pathless_flags(self) -> Flags:
        """Those that would still have an effect with no parser."""
        return without(self.flags, self.runs[0].settings.tagged(NEEDS_TREES))

    @property
    def path_name(self) -> str:
        return self.parser_name + (f", {self.parser.scheme}" if self.parser.scheme else "")

    @property
    def tuned(self) -> bool:
        return self.runs[0].trials > 0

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
    for run in runs:
        parser = run.record.parser
        members[tuple(_flags(run).items()), parser, run.trials > 0].append(run)
        identities[parser.description].add(parser.identity)
    groups = []
    for (flags, parser, _), seeds in members.items():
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
        groups.append(Group(dict(flags), parser, name, seeds))
    return groups


def baseline_of(group: Group, groups: Sequence[Group]) -> Group | None:
    """The same settings with `--parser none`."""
    for other in groups:
        if group.has_path and not other.has_path and other.flags == group.pathless_flags:
            _check_schedules(group.runs[0], other.runs[0])
            return other
    return None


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
        settings.tagged(INCIDENTAL, NEEDS_TREES)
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
