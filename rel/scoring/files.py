"""The official answer files: reading them to score, and writing them."""

import logging
import re
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path

from rel.parsers.textfile import display_name, numbered_lines
from rel.scoring.counting import Scores
from rel.scoring.matching import Judgement
from rel.scoring.metrics import TASK_METRICS, check_metric, score_judgements, settled_negative
from rel.scoring.negative import find_negative
from rel.scoring.semeval2018 import direction_in_id
from rel.weights.errors import UserError

Lines = Iterator[tuple[str, str]]  # the place and the text of each line that holds any

# What `format_answers` writes: id and label, a SemEval-2018 pair, or a TACRED label on every line.
ANSWERS_FORM = re.compile(
    rb"(?!.*<[eE]1>)(?:(?:[^\t\r\n]+\t[^\t\r\n]+\n)++|(?:[\w-]+\(\S+\)\n)++|(?:[\w:/]+\n)++)\Z"
)
_EMPTY_ROW = re.compile(r'[\s,;"]*')
_HEADER = re.compile(r"(id\W+)?(labels?|relations?|gold|predicted|predictions?)", re.IGNORECASE)
_ID_WITHOUT_TAB = re.compile(r"(?=[^\s,;|]*\d)([^\s,;|(]++)[\s,;|]++(.+)")
_PAIR = re.compile(r"([^()]*)\(([^(),]+),([^(),]+)(,REVERSE)?\)", re.IGNORECASE)


def score_files(
    gold: Path,
    predicted: Path,
    metric: str = "micro",
    negative: str | None = None,
    no_negative: bool = False,
) -> Scores:
    """Score two files in the metric's answer format."""
    check_metric(metric)
    expected, given = _read(gold, metric), _read(predicted, metric)
    if metric not in TASK_METRICS:
        _check_spelling(expected, given)
        if negative is not None:
            find_negative((answer.label for answer in expected + given), negative)  # it must occur
    negative = settled_negative(expected, given, metric, negative, no_negative)
    return score_judgements(expected, given, metric, negative)


def format_answers(ids: Iterable[str], labels: Iterable[str], metric: str) -> str:
    """The text of an answer file, which `score_files` and the task's own scorer read."""
    check_metric(metric)
    answers = [
        Judgement(_one_field(id), _one_field(label), "")
        for id, label in zip(ids, labels, strict=True)
    ]
    if metric == "semeval2018":
        return "".join(f"{label}({id})\n" for id, label, _ in map(direction_in_id, answers))
    if metric == "tacred":
        return "".join(f"{answer.label}\n" for answer in answers)
    return "".join(f"{id}\t{label}\n" for id, label, _ in answers)


def _one_field(text: str) -> str:
    return re.sub(r"[\t\r\n]", " ", text)


def _read(path: Path, metric: str) -> list[Judgement]:
    name = display_name(path)
    lines = (
        (f"{name}:{number}", line.rstrip())
        for number, line in numbered_lines(path)
        if not _EMPTY_ROW.fullmatch(line)
    )
    reader = {"semeval2010": _read_semeval2010, "semeval2018": _read_semeval2018}
    answers = list(reader.get(metric, _read_labels)(lines))
    if answers and _is_header(answers):
        del answers[0]
    if not answers:
        raise UserError(f"{name}: the file holds no labels")
    for answer in answers:
        if bool(answer.id) != bool(answers[0].id):
            raise UserError(
                f"{answer.where}: this line has {'two columns' if answer.id else 'one column'}, "
                "unlike the first; remove any title and write every line the same way"
            )
    if not answers[0].id:
        _check_separator(answers)
    return answers


def _read_labels(lines: Lines) -> Iterator[Judgement]:
    """`id<TAB>label`, or the label alone."""
    for where, line in lines:
        if line.lstrip().startswith(('{"', "[{")) or line.strip() in ("{", "["):
            raise UserError(f"{where}: this is JSON; expected id<TAB>label or one label a line")
        fields = [field for field in map(_unquoted, line.split("\t")) if field]
        if len(fields) > 2:
            raise UserError(f"{where}: expected id<TAB>label, found {len(fields)} columns")
        if fields:
            yield Judgement(fields[0] if len(fields) == 2 else "", fields[-1], where)


def _read_semeval2010(lines: Lines) -> Iterator[Judgement]:
    """`id<TAB>label`, or the data's own items: `id<TAB>"sentence"`, the label, a comment."""
    for where, line in lines:
        if line.startswith("Comment:"):
            continue
        if "<e1>" in line:
            id = line.split()[0]
            label_where, label = next(lines, (where, line))
            if "<e1>" in label:
                raise UserError(
                    f"{where}: the sentence has no label under it; "
                    "the test set's labels are in TEST_FILE_FULL.TXT"
                )
            yield Judgement(id, label.strip(), label_where)
        elif "\t" not in line and (match := _ID_WITHOUT_TAB.fullmatch(line.strip())):
            # These labels begin with no digit, so any separator is unambiguous.
            yield Judgement(_unquoted(match[1]), _unquoted(match[2]), where)
        else:
            yield from _read_labels(iter([(where, line)]))


def _read_semeval2018(lines: Lines) -> Iterator[Judgement]:
    for where, line in lines:
        match = _PAIR.fullmatch("".join(_unquoted(line).split()))
        if not match:
            raise UserError(f"{where}: expected LABEL(id1,id2) or LABEL(id1,id2,REVERSE)")
        label, first, second, reverse = match.groups()
        if not label:
            raise UserError(
                f"{where}: the pair has no label; the test sets' labels are in keys.test.*.txt"
            )
        yield Judgement(f"{first},{second}{',REVERSE' if reverse else ''}".upper(), label, where)


def _unquoted(field: str) -> str:
    field = field.strip()
    quoted = len(field) > 1 and field[0] == field[-1] == '"'
    return field[1:-1].replace('""', '"').strip() if quoted else field


def _is_header(answers: list[Judgement]) -> bool:
    """Column names, unless the word is also in use as a label or stands beside a real id."""
    first = answers[0]
    return (
        first.id.lower() in ("", "id")
        and _HEADER.fullmatch(first.label) is not None
        and all(answer.label != first.label for answer in answers[1:])
    )


def _check_separator(answers: list[Judgement]) -> None:
    """Read as bare labels, lines such as `7,causes` would each be a class of their own."""
    matches = [_ID_WITHOUT_TAB.fullmatch(answer.label) for answer in answers]
    ids = {match[1] for match in matches if match}
    if len(ids) > 1 and len(ids) >= len(answers) - 1:  # one line may be a header
        raise UserError(
            f"{answers[0].where}: the lines seem to begin with an id, but no tab follows it; "
            "write id<TAB>label"
        )


def _check_spelling(gold: list[Judgement], predicted: list[Judgement]) -> None:
    """A predicted label that gold lacks is a false positive, unless it looks like a slip."""
    labels = {answer.label for answer in gold}
    spellings = {_loosely(label): label for label in labels}
    for answer in predicted:
        if answer.label not in labels and (spelling := spellings.get(_loosely(answer.label))):
            raise UserError(
                f"{answer.where}: {answer.label!a} differs from the gold label {spelling!a} "
                "only in letter case, Unicode form or a full stop; spell them alike"
            )
    if labels.isdisjoint(answer.label for answer in predicted):
        logging.getLogger("rel").warning(
            "%s: no predicted label, such as %r, is a gold label. Are these the right files?",
            predicted[0].where,
            predicted[0].label[:80],
        )


def _loosely(label: str) -> str:
    return unicodedata.normalize("NFKC", label).casefold().removesuffix(".")
