"""Checkpoints of the authors' HPSG and LAL parsers, read without running their code."""

import pickle
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from rel.parsers.chart.headed import GROUP
from rel.parsers.chart.settings import ChartSettings, Symbols
from rel.weights.errors import UserError

_THEIR_GROUP = ("<H>",)
# Variants that the authors' code can train, and that no released transformer model uses.
_UNSUPPORTED = (
    *("use_words", "use_chars_lstm", "use_elmo", "use_cat", "use_roberta", "use_bert_only"),
    *("pad_left", "bert_transliterate", "xlnet_do_lower_case"),
)
# Tags of later treebanks, which our taggers give, and the nearest in the original Penn set.
_NEWER_TAGS = {"HYPH": ":", "NFP": ":", "ADD": "NN", "AFX": "JJ", "GW": "NN"}


@dataclass(frozen=True)
class Released:
    settings: ChartSettings
    symbols: Symbols
    tensors: dict[str, Tensor]  # of the chart network, without its word encoder
    family: str  # bert or xlnet
    plm: str  # as the authors name it
    encoder_tensors: dict[str, Tensor]  # named as on the hub


def read_checkpoint(path: Path) -> Released:
    stored = _load(path)
    try:
        return _converted(stored["spec"], _Unread(stored["state_dict"]))
    except UserError as error:
        raise UserError(f"{path}: {error}") from None
    except (KeyError, IndexError, TypeError, AttributeError, ValueError, RuntimeError) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else error
        raise UserError(f"{path}: not a checkpoint of the HPSG or LAL parser: {cause}") from None


class _Vocabulary:
    """Receives the attributes of the authors' class of this name."""

    values: list[Any]


def _plain_dict(*_: object) -> dict[object, object]:
    return {}


def _load(path: Path) -> Any:
    stand_ins: list[Any] = [
        (_Vocabulary, "vocabulary.Vocabulary"),
        (_plain_dict, "collections.defaultdict"),  # torch cannot fill a real one
        int,
    ]
    try:
        with torch.serialization.safe_globals(stand_ins):
            return torch.load(path, map_location="cpu", weights_only=True)
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}") from None
    except pickle.UnpicklingError:
        cause = "it is no checkpoint, or it holds code, which is never run"
    except Exception:  # torch's reader fails in many ways on a damaged file
        cause = "it is damaged, or is no checkpoint"
    raise UserError(f"{path}: cannot be read: {cause}")


class _Unread(dict[str, Tensor]):
    """The tensors not yet taken, so that none is silently left over."""

    def take(self, *names: str) -> Tensor:
        """The named tensors, end to end."""
        return torch.cat([self.pop(name) for name in names])

    def norm(self, ours: str, theirs: str) -> dict[str, Tensor]:
        return {
            f"{ours}.weight": self.pop(f"{theirs}.a_2"),
            f"{ours}.bias": self.pop(f"{theirs}.b_2"),
        }

    def linear(self, ours: str, *theirs: str) -> dict[str, Tensor]:
        return {f"{ours}.{p}": self.take(*(f"{t}.{p}" for t in theirs)) for p in ("weight", "bias")}


def _converted(spec: dict[str, Any], theirs: _Unread) -> Released:
    hparams = spec["hparams"]
    unsupported = [name for name in _UNSUPPORTED if hparams.get(name)]
    unsupported += [n for n in ("lal_q_as_matrix", "lal_combine_as_self") if hparams.get(n)]
    if unsupported or bool(hparams.get("use_bert")) == bool(hparams.get("use_xlnet")):
        raise UserError(
            "only the joint-span BERT and XLNet models can be imported"
            + (f"; this one sets {', '.join(unsupported)}" if unsupported else "")
        )
    family = "bert" if hparams.get("use_bert") else "xlnet"
    settings = _settings(hparams, theirs)
    names = [name for name in theirs if name.startswith(f"{family}.")]
    encoder = {name.removeprefix(f"{family}."): theirs.pop(name) for name in names}

    ours = {
        "project.weight": theirs.take(f"project_{family}.weight"),
        "positions": theirs.take("embedding.position_table"),
        **theirs.norm("norm", "embedding.layer_norm"),
        **_scorers(theirs),
    }
    for layer in range(settings.layers + bool(settings.label_heads)):
        attention = _self_attention if layer < settings.layers else _label_attention
        ours |= attention(theirs, f"layers.{2 * layer}", f"encoder.attn_{layer}")
        ours |= _feed_forward(theirs, f"layers.{2 * layer + 1}", f"encoder.ff_{layer}")
    tags = {}
    if hparams.get("use_tags"):
        tags = dict(
            zip(spec["tag_vocab"].values, theirs.take("embedding.embs.0.weight"), strict=True)
        )
        tags = {new: tags[old] for new, old in _NEWER_TAGS.items() if old in tags} | tags
        ours["input_tags.weight"] = torch.stack(list(tags.values()))
    if theirs:
        raise UserError(f"unexpected tensors: {', '.join(sorted(theirs)[:3])}")

    relations = list(spec["type_vocab"].values)
    if "root" not in relations:
        raise UserError("the parser has no relation named root")
    categories = [(GROUP,) if c == _THEIR_GROUP else c for c in spec["label_vocab"].values[1:]]
    symbols = Symbols(relations, "root", categories, input_tags=list(tags))
    plm = hparams.get(f"{family}_model")
    return Released(settings, symbols, ours, family, plm, encoder)


def _settings(hparams: dict[str, Any], theirs: _Unread) -> ChartSettings:
    layers = hparams["num_layers"]
    positions, position = theirs["embedding.position_table"].shape
    heads, content, key = theirs["encoder.attn_0.w_qs1"].shape
    label_heads = label_key = label_width = 0
    if hparams.get("use_lal"):
        label_heads, label_key = theirs[f"encoder.attn_{layers}.w_qs1"].shape
        label_width = len(theirs[f"encoder.attn_{layers}.reduce_proj.weight"])
    return ChartSettings(
        content=content,
        position=position,
        positions=positions,
        layers=layers,
        heads=heads,
        key=key,
        feed_forward=len(theirs["encoder.ff_0.w_1c.bias"]),
        label_heads=label_heads,
        label_key=label_key,
        label_width=label_width,
        span_hidden=len(theirs["f_label.0.bias"]),
        arc_hidden=len(theirs["dep_score.arc_h.bias"]),
        relation_hidden=len(theirs["dep_score.type_h.bias"]),
        span_weight=hparams.get("const_lada", 0.5),
        as_released=True,
    )


def _self_attention(theirs: _Unread, ours: str, name: str) -> dict[str, Tensor]:
    tensors = _attention_output(theirs, ours, name)
    for number, part in enumerate(("content", "position"), 1):
        by_head = theirs.take(*(f"{name}.w_{role}s{number}" for role in "qkv"))
        tensors[f"{ours}.qkv.{part}.weight"] = by_head.mT.flatten(0, 1)
    return tensors


def _label_attention(theirs: _Unread, ours: str, name: str) -> dict[str, Tensor]:
    def parts(role: str) -> list[Tensor]:
        return [theirs.take(f"{name}.w_{role}s{number}") for number in (1, 2)]

    return _attention_output(theirs, ours, name) | {
        f"{ours}.queries": torch.stack(parts("q")),
        f"{ours}.keys": torch.cat(parts("k"), 1),
        f"{ours}.values": torch.cat(parts("v"), 1),
        f"{ours}.reduce.weight": theirs.take(f"{name}.reduce_proj.weight"),
    }


def _attention_output(theirs: _Unread, ours: str, name: str) -> dict[str, Tensor]:
    return theirs.norm(f"{ours}.norm", f"{name}.layer_norm") | {
        f"{ours}.output.content.weight": theirs.take(f"{name}.proj1.weight"),
        f"{ours}.output.position.weight": theirs.take(f"{name}.proj2.weight"),
    }


def _feed_forward(theirs: _Unread, ours: str, name: str) -> dict[str, Tensor]:
    tensors = theirs.norm(f"{ours}.norm", f"{name}.layer_norm")
    for part in ("content", "position"):
        tensors |= theirs.linear(f"{ours}.expand.{part}", f"{name}.w_1{part[0]}")
        tensors |= theirs.linear(f"{ours}.output.{part}", f"{name}.w_2{part[0]}")
    return tensors


def _scorers(theirs: _Unread) -> dict[str, Tensor]:
    # Their bilinear, linear and constant terms make one biaffine matrix for each relation.
    both, head, dependent, bias = (
        theirs.take(f"dep_score.bilinear.{name}") for name in ("U", "W_l", "W_r", "bias")
    )
    last_row = torch.cat([dependent, bias[:, None]], 1)[:, None]
    return {
        **theirs.linear("spans.hidden", "f_label.0"),
        **theirs.norm("spans.norm", "f_label.1"),
        **theirs.linear("spans.output", "f_label.3"),
        **theirs.linear("arcs.roles.both", "dep_score.arc_c", "dep_score.arc_h"),
        "arcs.weight": theirs.take("dep_score.attention.dep_weight"),
        **theirs.linear("relations.roles.both", "dep_score.type_c", "dep_score.type_h"),
        "relations.weight": torch.cat([torch.cat([both, head[..., None]], 2), last_row], 1),
    }
