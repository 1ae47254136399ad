"""Words and sentences as character spans, cut as the English Web Treebank cuts them.

The patterns run on a text's *shape*: a string of the same length in which every character
outside ASCII is replaced by a stand-in for its class. Any pattern that can fail after scanning
ahead has a bounded length, so time is linear.
"""

import re
import unicodedata
from collections.abc import Iterable
from itertools import pairwise

Span = tuple[int, int]

MARK = "\u0301"  # stands for whatever clings to the character before it
UNSPACED = "字"  # a letter of a script that puts no spaces between words
STOP = "。"  # a full stop that needs no space after it
SYMBOL = "¤"
JOINER = "\u200d"  # glues emoji together, and occurs inside Indic and Persian words
UNSPACED_SCRIPTS = (
    *("CJK", "IDEOGRAPHIC", "HIRAGANA", "KATAKANA", "HALFWIDTH KATAKANA"),
    *("THAI", "LAO", "KHMER", "MYANMAR"),
)
STAND_INS = {"’": "'", "”": '"', "»": '"', "」": ")", "』": ")", "）": ")", JOINER: JOINER}
STAND_INS |= dict.fromkeys("。！？।؟۔።", STOP) | dict.fromkeys("‐‑", "-")


class _Shapes(dict[int, str]):
    """A table for `str.translate` that fills itself."""

    def __missing__(self, code: int) -> str:
        return self.setdefault(code, _stand_in(chr(code)))


def _stand_in(character: str) -> str:
    category = unicodedata.category(character)
    if character.isspace():
        return "\n" if character in "\n\u2028\u2029" else " "
    if character.isascii():
        return character
    if character in STAND_INS:
        return STAND_INS[character]
    if category[0] == "M" or category == "Cf" or "🏻" <= character <= "🏿":  # skin tones
        return MARK
    if category[0] == "L":
        if unicodedata.name(character, "").startswith(UNSPACED_SCRIPTS):
            return UNSPACED
        return "x" if category == "Ll" else "X"
    return "0" if category[0] == "N" else SYMBOL


SHAPES = _Shapes()

# A name follows these, so they never end a sentence.
TITLES = "Mr|Mrs|Ms|Messrs|Dr|Drs|Prof|St|Mt|Ft|Gen|Col|Capt|Lt|Sgt|Maj|Gov|Sen|Rep|Rev|Hon|Pres"
LEADING = rf"{TITLES}|[vV]s|v|cf|viz|approx|e\.g|i\.e|[A-Z]"
BEFORE_NUMBERS = "no|nos|fig|figs|eq|vol|pp|p|ch|sec|art|ext|tel|ca|c|mar"
ABBREVIATIONS = (
    r"Inc|Corp|Co|Ltd|Bros|Jr|Sr|Ave|Blvd|Rd|Dept|Univ|Ph\.D|Calif|etc|al|esp|incl"
    "|Jan|Feb|Apr|Jun|Jul|Aug|Sept?|Oct|Nov|Dec|Mon|Tues?|Wed|Thur?s?|Fri"
)
PREFIXES = "anti|bi|co|counter|de|e|ex|inter|mid|mis|multi|neo|non|post|pre|pro|re|semi|sub|un|vice"
UNITS = "[ap]m|[kmg]b|[kcm]m|[km]g|ml|k|m|mph|lbs?|oz|ft|hrs?|mins?|yrs?|days?|weeks?|years?"
CLINGING = f"[{MARK}{JOINER}]"
LETTER = rf"[\w{MARK}{JOINER}]"
END = f"(?!{LETTER})"
CLITIC = f"(?i:n't|'(?:s|m|d|re|ve|ll)){END}"
NOT_LAST = r"""(?![\s"')\]]{0,8}\Z)"""  # a sentence's last full stop is a word of its own

WORD = re.compile(
    rf"""(?:
      [A-Za-z][a-z]*+(?=[ ,]|\Z)(?<!nt)(?<!nna)(?<!tta)(?<!nnot)       # most words, quickly
    | (?i:-[LR][RSC]B-)                                               # the Penn Treebank's brackets
    | (?i:https?://|ftp://|mailto:|www\.)[^\s<>"{UNSPACED}{STOP}]*[\w/=\#]
    | \w[\w.+-]{{0,63}}+@\w+(?:[.-]\w+)*                               # an e-mail address
    | (?:\w[\w-]{{0,63}}+\.){{1,4}}(?:com|org|net|edu|gov|html?|pdf|doc|xls|jpg|txt)\b
    | (?:[A-Za-z]\.){{1,8}}[A-Za-z](?:\.{NOT_LAST}|{END})             # U.S.
    | (?:{LEADING}|{ABBREVIATIONS})\.(?!\.){NOT_LAST}
    | (?i:{BEFORE_NUMBERS})\.(?=\ ?\d)
    | (?i:can(?=not\b)|(?:gon|wan)(?=na\b)|got(?=ta\b)
        |(?:do|does|did|is|was|are|ca|wo|could|would|should|have)(?=nt\b))
    | [A-Z]{{1,3}}&[A-Z]{{1,2}}\b | (?i:b/c|w/o|n/a)\b
    | {CLITIC} | '\d\ds?\b
    | (?:\d{{3}}-)?\d{{3}}-\d{{4}}\b | \d-\d{{4}}\b                     # telephone numbers
    | \d{{1,4}}(?P<by>[/-])\d\d?(?P=by)\d{{1,4}}\b                      # dates
    | \d{{1,9}}(?=(?i:{UNITS})\b)
    | \d+(?:[.,:]\d+)+ | (?<![\w.])\.\d+
    | (?i:(?:{PREFIXES})-(?=\w))?
      \w(?:(?!{CLITIC})(?:{LETTER}|'(?=[A-Za-z])|\.(?<=\d\.)(?=\d)))*  # O'Neill, v1.2
    | [:;]-?[()DP](?!\w)                                              # smileys
    | [.!?]+ | (?P<repeated>[-*=+~<>$\#/])(?P=repeated)* | `` | ''
    | \S
    )(?:{JOINER}{SYMBOL}|{CLINGING})*""",
    re.VERBOSE | re.ASCII,
)
NEVER_FINAL = re.compile(rf"(?:{LEADING}|U\.[SNK])\.")
STARTERS = re.compile(r"The|This|That|These|There|It|He|She|We|They|I|In|But|However|A")
CLOSERS = {'"', "'", "''", ")", "]", "}", "-RRB-", "-RSB-", "-RCB-"}
# An abbreviation is known by its form, since no list holds those of every field.
SURELY_SHORTENED = re.compile(r"(?:(?<![\w'])[b-df-hj-np-tv-xz]{1,5}|\d ?[a-z]{1,3})\Z", re.I)
MAYBE_SHORTENED = re.compile(
    r"""(?<![\w'])(?!(?:it|us|is|him|her|them|this|that|out|up|on|off|all|well|not)\Z)
    (?: [A-Z][A-Za-z]{0,3} | [a-z]{0,3}[b-df-hj-np-tvxz]  # short, and cut after a consonant
      | [A-Za-z][a-z]{3,4}(?:[bcfjpqvz]|[cp]n|pt|pl|ox)   # longer, with an ending that words lack
    )\Z""",
    re.VERBOSE,
)
GOES_ON = re.compile(r"\s+[(\[]?(?:[a-z]+\b|\d++(?!\.\s))")
PENN_SPELLINGS = {
    "-LRB-": "(",
    "-RRB-": ")",
    "-LSB-": "[",
    "-RSB-": "]",
    "-LCB-": "{",
    "-RCB-": "}",
}
PENN_SPELLINGS |= {"``": '"', "''": '"'}


def plain_spelling(word: str) -> str:
    """Undo the Penn Treebank's brackets and quotes, which parsers trained on UD never saw."""
    return PENN_SPELLINGS.get(word, word)


def word_spans(text: str, boundaries: Iterable[int] = ()) -> list[Span]:
    """Cover every character but white space with words, none of which crosses a boundary."""
    shape = text.translate(SHAPES)
    cuts = sorted(set(boundaries), reverse=True)
    spans = []
    for match in WORD.finditer(shape):
        start, end = match.span()
        while cuts and cuts[-1] < end:
            if (cut := cuts.pop()) > start:
                spans.append((start, cut))
                start = cut
        spans.append((start, end))
    return spans


def sentence_spans(text: str, keep_together: Iterable[Span] = (), guess: bool = True) -> list[Span]:
    """Cut after final punctuation and at blank lines, but inside no span of `keep_together`.

    guess: also know abbreviations that are not listed, by their form and what follows them.
    """
    shape = text.translate(SHAPES)
    words = [match.span() for match in WORD.finditer(shape)]
    if not words:
        return []
    protected = sorted(keep_together, reverse=True)
    protected_until = 0
    sentences = []
    first = words[0][0]
    last_word = ""  # closing quotes and brackets aside
    for (start, end), (next_start, next_end) in pairwise(words):
        if shape[start:end] not in CLOSERS:
            last_word = shape[start:end]
        while protected and protected[-1][0] < end:
            protected_until = max(protected_until, protected.pop()[1])
        gap, next_word = shape[end:next_start], shape[next_start:next_end]
        ends = protected_until <= next_start and _ends_sentence(last_word, gap, next_word)
        if ends and not (
            guess and shape[start:end] == "." and _abbreviates(shape, first, start, gap)
        ):
            sentences.append((first, end))
            first, last_word = next_start, ""
    return [*sentences, (first, words[-1][1])]


def _ends_sentence(word: str, gap: str, next_word: str) -> bool:
    if gap.count("\n") > 1:
        return True
    if word == STOP:
        return next_word != STOP and (bool(gap) or next_word not in CLOSERS)
    if not gap or not word.endswith((".", "!", "?")) or next_word[0] in ",;:.!?)]}":
        return False
    if word[0].isalpha():  # an abbreviation
        return not NEVER_FINAL.fullmatch(word) and bool(STARTERS.fullmatch(next_word))
    return word == "." or not next_word[0].islower()


def _abbreviates(shape: str, first: int, stop: int, gap: str) -> bool:
    """Whether a full stop only shortens a word, in the sentence that starts at `first`.

    A small letter or a number must follow. That says little after a line break, or where the
    sentence itself began without a capital, so there the word must be plainly no word.
    """
    if gap.count("\n") > 1 or not GOES_ON.match(shape, stop + 1):
        return False
    telling = "\n" not in gap and not shape[first : first + 8].islower()
    forms = (SURELY_SHORTENED, MAYBE_SHORTENED) if telling else (SURELY_SHORTENED,)
    return any(form.search(shape, max(first, stop - 6), stop) for form in forms)
