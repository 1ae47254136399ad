"""The runs behind both papers' tables, and the variables that choose among them."""

import shlex
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path

from rel.models.registry import run_settings, stored_settings
from rel.parsers.folder import folder_identity
from rel.reports.cnn_paper import BOTH_SUBTASKS, FOLDS, ONE_SUBTASK
from rel.reports.groups import Flags, without
from rel.reports.published import SCHEMES, TRIALS
from rel.reports.runs import best_of
from rel.run_folder import RESULT, read_record
from rel.run_folder import TRIALS as TRIALS_FILE
from rel.settings import INCIDENTAL, flag_of
from rel.weights.errors import UserError
from rel.weights.storage import read_json

Variables = Mapping[str, str]

VARIABLES = ("DATA", "ENCODERS", "PARSERS", "SEEDS", "LAL", "HPSG", "OUT", "DRY", "QUICK")
ENCODERS = {
    "semeval2010": ("bert-base", "xlnet-base", "bert-large", "xlnet-large"),
    "tacred": ("bert-large", "xlnet-large"),
}
PARSERS = ("none", "stanford", "hpsg", "lal")
QUICK_PARSERS, QUICK_EPOCHS = ("none", "hpsg", "lal"), 3


@dataclass(frozen=True, eq=False)
class Job:
    """One command. The variables DATA, ENCODERS and PARSERS go by its first three fields."""

    data: str
    encoder: str  # or cnn
    parser: str
    name: str
    flags: Flags

    @property
    def folder(self) -> Path:
        return Path(self.flags["out"])

    @property
    def trials(self) -> int:
        return self.flags.get("iterations", 0)

    @property
    def arguments(self) -> list[str]:
        words = [word for n, value in self.flags.items() for word in (flag_of(n), str(value))]
        return ["tune", *words] if self.trials else words

    @property
    def command(self) -> str:
        return shlex.join(["python", "run.py", *self.arguments])

    @property
    def finished(self) -> bool:
        return self._run_folder() is not None and not self.intruder

    @property
    def intruder(self) -> str | None:
        """Why the finished run in its folder does not count, if another command made it."""
        folder = self._run_folder()
        if folder is None or not (changed := self._changed(folder)):
            return None
        flags = ", ".join(map(flag_of, changed))
        return f"{self.folder} holds a run with another {flags}; move it, or delete it"

    def _run_folder(self) -> Path | None:
        """That of the finished run, which for a search is its best trial's."""
        if not self.trials:
            return self.folder if (self.folder / RESULT).exists() else None
        try:
            best = best_of(self.folder)
        except UserError:
            return None
        return best if len(read_json(self.folder / TRIALS_FILE)["trials"]) >= self.trials else None

    def _changed(self, folder: Path) -> list[str]:
        """By settings, as an identity needs the data, and the run may come from another machine."""
        record = read_record(folder)
        found = stored_settings(record.config)
        wanted = run_settings(**without(self.flags, ["iterations"]))
        ours, theirs = asdict(wanted), asdict(found)
        if record.parser.name == "folder":  # known by its weights, wherever they lay
            ours["parser"] = _weights_of(Path(wanted.parser))
            theirs["parser"] = str(record.parser.identity)[:8]
        if self.trials:  # a setting that was fixed by a flag is in no trial
            searched = read_json(self.folder / TRIALS_FILE)["trials"][0]["settings"]
            ours |= dict.fromkeys(wanted.search_space, "searched")
            theirs |= dict.fromkeys(searched, "searched")
        return [n for n in without(ours, wanted.tagged(INCIDENTAL)) if ours[n] != theirs.get(n)]


def switch(variables: Variables, name: str) -> bool:
    if (value := variables.get(name, "")) not in ("", "0", "1"):
        raise UserError(f"{name}={value}: give 1 or 0")
    return value == "1"


def out_folder(variables: Variables) -> Path:
    usual = "runs/quick" if switch(variables, "QUICK") else "runs/reproduction"
    return Path(variables.get("OUT") or usual).expanduser()


def whole_grid(variables: Variables) -> list[Job]:
    """Seed by seed, so that a grid cut short has whole tables."""
    for name in ("ENCODER", "PARSER", "SEED"):  # overlooked, they would start weeks of runs
        if variables.get(name) and not variables.get(f"{name}S"):
            raise UserError(f"{name}={variables[name]}: the variable is named {name}S")
    seeds = _words(variables, "SEEDS") or ["0"]
    if not all(seed.isdecimal() and len(seed) < 10 for seed in seeds):
        raise UserError(f'SEEDS={variables["SEEDS"]}: give whole numbers, as in SEEDS="0 1 2"')
    quick, jobs = switch(variables, "QUICK"), []
    for seed in dict.fromkeys(map(int, seeds)):
        for data, encoder, parser, variant, flags in (*_cnn(quick), *_thesis(variables, quick)):
            name = f"{encoder}-{parser}{variant}-seed{seed}"
            place = {"seed": seed, "out": out_folder(variables) / data / name}
            jobs.append(Job(data, encoder, parser, name, {**flags, **place}))
    return jobs


def narrowed(jobs: list[Job], variables: Variables) -> list[Job]:
    chosen = jobs
    for name, field in (("DATA", "data"), ("ENCODERS", "encoder"), ("PARSERS", "parser")):
        known = list(dict.fromkeys(getattr(job, field) for job in jobs))
        asked = ["semeval2010" if w == "semeval" else w for w in _words(variables, name)] or known
        if unknown := [word for word in asked if word not in known]:
            raise UserError(f"{name}={unknown[0]}: choose from {', '.join(known)}")
        chosen = [job for job in chosen if getattr(job, field) in asked]
    if not chosen:
        raise UserError("no run of the grid fits DATA, ENCODERS and PARSERS together")
    return chosen


_Cell = tuple[str, str, str, str, Flags]  # data, encoder, parser, what else sets it apart, flags


def _thesis(variables: Variables, quick: bool) -> Iterator[_Cell]:
    for data, encoders in {"semeval2010": ["minilm"]}.items() if quick else ENCODERS.items():
        for plm in encoders:
            for parser in QUICK_PARSERS if quick else PARSERS:
                variant, source = _parser_flags(parser, variables)
                flags = {"data": data, "plm": plm, **source, "recipe": "thesis"}
                yield (
                    data,
                    plm,
                    parser,
                    variant,
                    flags | ({"epochs": QUICK_EPOCHS} if quick else {}),
                )


def _parser_flags(parser: str, variables: Variables) -> tuple[str, Flags]:
    """Other weights get other run folders, named by their hash."""
    if parser not in ("hpsg", "lal") or not variables.get(parser.upper()):
        return "", {"parser": parser}
    folder = Path(variables[parser.upper()]).expanduser().absolute()
    return f"-{_weights_of(folder)}", {"parser": folder, "scheme": "sb"}


def _weights_of(parser: Path) -> str:
    try:
        return folder_identity(parser)[:8]
    except UserError:  # its runs will give the reason
        return "missing"


def _cnn(quick: bool) -> Iterator[_Cell]:
    """Always the shipped lal: the authors' gives no UD, from which the schemes are made."""
    variants: dict[str, Flags] = {"": {"parser": "none"}}
    variants |= {f"-{scheme}": {"scheme": scheme} for scheme in SCHEMES}
    variants["-sb-subtask1.1"] = {"scheme": "sb", "data": ONE_SUBTASK}
    variants["-sb-one-channel"] = {"scheme": "sb", "channels": 1}
    if not quick:
        variants |= {f"-{s}-tuned": {"scheme": s, "iterations": TRIALS} for s in SCHEMES}
    plm = "minilm" if quick else "bert-base"
    shared = {"data": BOTH_SUBTASKS, "model": "cnn", "plm": plm, "folds": FOLDS, "parser": "lal"}
    for variant, changes in variants.items():
        yield BOTH_SUBTASKS, "cnn", changes.get("parser", "lal"), variant, {**shared, **changes}


def _words(variables: Variables, name: str) -> list[str]:
    return variables.get(name, "").lower().replace(",", " ").split()
