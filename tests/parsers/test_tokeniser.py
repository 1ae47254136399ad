import random
from itertools import accumulate, pairwise

import pytest

from rel.parsers.conllu import read_conllu
from rel.parsers.tokeniser import sentence_spans, word_spans


def cut(text, spans):
    return [text[start:end] for start, end in spans]


def f1(gold, found):
    return 2 * len(gold & found) / (len(gold) + len(found))


@pytest.mark.parametrize(
    "marked",
    [
        "I ca|n't|, she|’s O'Neill|'s and we can|not|.",
        "A well|-|known e-mail to non-members (|see Fig. 2|)|...",
        "Dr. J. Lee of the U.S. paid $|1,200.50|, e.g. 5|% at 10:30 on 01/02/2003|.",
        "See https://example.org/a?b=1|, or write to a.b@example.org|!",
        "A valve -LRB- brass -RRB- and friend|-LRB-|s|-RRB-",
        "IL|-|2 binds p53 in v1.2 at 5|kg",
        "cafe\u0301 naïve Ελλάδα|, हिन्दी भाषा|। مَرْحَبًا",
        "我|爱|Python|。|ที่|นี่",
        "👩\u200d🔬|👍🏽|!",
    ],
)
def test_words(marked):
    text = marked.replace("|", "")
    assert cut(text, word_spans(text)) == marked.replace("|", " ").split()


def test_boundaries_cut_words():
    assert cut("dovesmoles fly", word_spans("dovesmoles fly", [5, 10, 0, 99])) == [
        *("doves", "moles", "fly")
    ]


@pytest.mark.parametrize(
    "sentences",
    [
        ["Dr. Lee met J. Smith in the U.S. Senate.", 'He said "Go!"', "(It was 3.5 km.)", "Why?"],
        ["They sold Acme Inc.", "The rest, e.g. Beta, stayed."],
        ['"Why?" she asked.', "see Fig. 3 now."],
        [
            "Vibrio spp. cause it.",
            "Take 5 mg. twice, 10 min. apart.",
            "The govt. said so in ref. 2.",
        ],
        ["B. subtilis subsp. niger and Listeria spp. (n = 3) grew at temp. below 5.", "mRNA fell."],
        ["we left at ten.", "it was dark.", "2 cars came.", "Vibrio spp.\ncause it."],
    ],
)
def test_sentences(sentences):
    text = " ".join(sentences)
    assert cut(text, sentence_spans(text)) == sentences


def test_blank_lines_and_unspaced_stops_end_sentences():
    text = "A title\r\n\r\nOne\nline. 你好。再见。"
    assert cut(text, sentence_spans(text)) == ["A title", "One\nline.", "你好。", "再见。"]


def test_random_text_is_covered_and_no_span_is_crossed():
    rng = random.Random(0)
    parts = [*"aZ1 .,-'’\"@/:?\n\t\0\x1c\xa0é\u0301\u200d字。😀", "n't", "www.", "Mr", "re", "com"]
    for _ in range(2000):
        text = "".join(rng.choices(parts, k=rng.randrange(25)))
        start, end = sorted(rng.choices(range(len(text) + 1), k=2))
        words, sentences = word_spans(text, [start, end]), sentence_spans(text, [(start, end)])
        assert "".join(cut(text, words)) == "".join(text.split())
        assert all(a < b and not a < start < b and not a < end < b for a, b in words)
        assert "".join("".join(cut(text, sentences)).split()) == "".join(text.split())
        assert not any(start < a[1] and b[0] < end for a, b in pairwise(sentences))


@pytest.mark.parametrize("unit", ["a", "1", "a.", "1,", "a-", "a@", "www.", "'", "\u0301", ". "])
def test_long_runs_finish(unit):
    text = unit * 20_000
    assert "".join(cut(text, word_spans(text))) == text.replace(" ", "")


def test_agrees_with_the_web_treebank(data_dir):
    entries = list(read_conllu(data_dir / "treebanks/ewt/dev.conllu"))
    gold, found = set(), set()
    for number, entry in enumerate(entries):
        end = 0
        for word in entry.tree.words:
            end = entry.text.index(word, end) + len(word)
            gold.add((number, end - len(word), end))
        found |= {(number, *span) for span in word_spans(entry.text)}
    assert f1(gold, found) > 0.99

    texts = [entry.text + " " for entry in entries if entry.text[-1] in ".?!"]
    ends = {end + 1 for _, end in sentence_spans("".join(texts))}
    assert f1(set(accumulate(map(len, texts))), ends) > 0.96
