"""Small random encoders in the hub's layout, and small data sets, made on the spot."""

import io
import json
import random
import re
import string
from collections import Counter
from pathlib import Path

import sentencepiece
import torch
import transformers

import rel.data
from rel.weights.word_list import wordpiece_json

SAMPLE = Path(rel.data.__file__).with_name("sample")
VERBS = {"causes": ["causes", "brings"], "part of": ["is in", "sits in"], "Other": ["and", "or"]}
NOUNS = "storm flood wheel car smoke stove pump cellar valve tank rain river".split()  # noqa: SIM905


def sample_texts():
    lines = (SAMPLE / "train.jsonl").read_text(encoding="utf-8").splitlines()
    texts = [json.loads(line)["text"] for line in lines]
    return list(dict.fromkeys(re.sub("</?e[12]>", "", text) for text in texts))


def randomised(model):
    """Biases and norms start at 0 and 1, where a mistake in them would not show."""
    with torch.no_grad():
        for parameter in model.parameters():
            if parameter.dim() == 1:
                parameter += 0.2 * torch.randn_like(parameter)
    return model.eval()


def save_bert(folder, kind="BertForPreTraining", scale=0.02, **settings):
    # Listed, not learnt: the trainer breaks ties differently each time.
    letters = string.ascii_lowercase + string.digits
    common = Counter(re.findall("[a-z]{2,}", " ".join(sample_texts()))).most_common()
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *string.punctuation, "←", "→", *letters]
    pieces += [*(f"##{letter}" for letter in letters), *NOUNS, "causes", "brings", "sits"]
    pieces = list(dict.fromkeys(pieces + [word for word, _ in common]))[:600]
    torch.manual_seed(0)
    model_type = getattr(transformers, kind)
    sizes = {
        "hidden_size": 32,
        "num_hidden_layers": 2,
        "num_attention_heads": 4,
        "intermediate_size": 48,
    }
    if kind.startswith("DistilBert"):
        sizes["hidden_dim"] = sizes.pop("intermediate_size")
        settings["activation"] = settings.pop("hidden_act", "gelu")
    if kind.startswith("ModernBert"):  # a global layer on each side of a local one
        sizes |= {"num_hidden_layers": 3, "global_attn_every_n_layers": 2, "local_attention": 8}
        sizes |= {f"{name}_token_id": 0 for name in ("pad", "bos", "eos", "cls", "sep")}
        settings["hidden_activation"] = settings.pop("hidden_act", "gelu")
    config = model_type.config_class(vocab_size=600, initializer_range=scale, **sizes | settings)
    model = model_type(config)
    (randomised(model) if scale > 0.1 else model.eval()).save_pretrained(folder)
    (folder / "tokenizer.json").write_bytes(wordpiece_json(pieces, {}))
    return model


def save_modernbert(folder, scale=0.02):
    return save_bert(folder, "ModernBertForMaskedLM", scale)


def spiece_model(texts, size=500, symbols=()):
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(texts),
        model_writer=model,
        vocab_size=size,
        control_symbols=["<cls>", "<sep>", "<pad>", "<mask>", "<eod>"],
        user_defined_symbols=list(symbols),
        hard_vocab_limit=False,
        num_threads=1,
        minloglevel=2,
    )
    return model.getvalue()


def save_xlnet(folder, scale=0.02, **settings):
    """As the hub has it: a pickle, and a SentencePiece model."""
    torch.manual_seed(0)
    sizes = {"d_model": 32, "n_layer": 2, "n_head": 4, "d_inner": 48}
    config = transformers.XLNetConfig(vocab_size=500, initializer_range=scale, **sizes | settings)
    model = transformers.XLNetLMHeadModel(config)
    config.save_pretrained(folder)
    torch.save(
        (randomised(model) if scale > 0.1 else model.eval()).state_dict(),
        folder / "pytorch_model.bin",
    )
    (folder / "spiece.model").write_bytes(spiece_model(sample_texts()))
    return model


def toy_rows(count, seed=0):
    """Token rows with UD heads, in which the words between the entities give the label away."""
    chooser, rows = random.Random(seed), []
    for number in range(count):
        label = list(VERBS)[number % len(VERBS)]
        first, second, third = chooser.sample(NOUNS, 3)
        verb = chooser.choice(VERBS[label]).split()
        end = 3 + len(verb)
        rows.append(
            {
                "id": f"row-{number}",
                "tokens": ["the", first, *verb, third, second],
                "heads": [2, 3, 0, *[end + 1] * len(verb), 3],
                "deprels": ["det", "nsubj", "root", *["case"] * (len(verb) - 1), "compound", "obl"],
                "e1": {"start": 1, "end": 2, "type": "THING"},
                "e2": {"start": end, "end": end + 1, "type": "THING"},
                "label": label,
            }
        )
    return rows


def write_rows(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    return path


def write_tacred(root, count):
    """The toy rows, as the three files of the LDC's release."""
    names = {"causes": "per:title", "part of": "org:members", "Other": "no_relation"}
    (root / "tacred").mkdir()
    for seed, split in enumerate(("train", "dev", "test")):
        records = [
            {
                "id": row["id"],
                "relation": names[row["label"]],
                "token": row["tokens"],
                "stanford_head": list(map(str, row["heads"])),
                "stanford_deprel": row["deprels"],
                **{"subj_start": 1, "subj_end": 1, "subj_type": "PERSON", "obj_type": "TITLE"},
                **dict.fromkeys(("obj_start", "obj_end"), row["e2"]["start"]),
            }
            for row in toy_rows(count, seed)
        ]
        (root / "tacred" / f"{split}.json").write_text(json.dumps(records))
