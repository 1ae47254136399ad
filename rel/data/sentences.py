"""The input of `parse`: text with a sentence a line, or the words of a treebank file."""

from collections.abc import Iterator
from pathlib import Path

from rel.data.fields import as_text, check_sentence
from rel.parsers.conllu import Sentence, read_words
from rel.parsers.textfile import display_name, numbered_lines
from rel.parsers.tokeniser import sentence_spans
from rel.weights.errors import UserError, located


def read_sentences(path: Path) -> Iterator[Sentence]:
    """Text has no words yet. A line of several sentences is split; none runs on to the next."""
    if path.suffix.lower().startswith(".conll"):
        yield from read_words(path)
        return
    count = 0
    for number, line in numbered_lines(path):
        where = f"{display_name(path)}:{number}"
        with located(where):
            if line.startswith("1\t") and line.count("\t") == 9:
                raise UserError("this is CoNLL-U, which is read only from a file named *.conllu")
            for start, end in sentence_spans(as_text(line, "the line")):
                text, count = line[start:end], count + 1
                check_sentence(text)
                yield Sentence([], str(count), text, where)
