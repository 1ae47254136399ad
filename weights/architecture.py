"""The encoders that rel knows: their names, their sizes, and how the hub spells those."""

from dataclasses import dataclass
from typing import Any

from rel.weights.errors import UserError

ALIASES = {
    "bert-base": "google-bert/bert-base-uncased",
    "bert-large": "google-bert/bert-large-uncased",
    "xlnet-base": "xlnet/xlnet-base-cased",
    "xlnet-large": "xlnet/xlnet-large-cased",
    "roberta-base": "FacebookAI/roberta-base",
    "roberta-large": "FacebookAI/roberta-large",
    "distilbert": "distilbert/distilbert-base-uncased",
    "minilm": "sentence-transformers/all-MiniLM-L6-v2",
}
RATES = {  # the usual ones for fine-tuning; any other encoder's follows from its size
    "bert-base": 5e-5,
    "bert-large": 2e-5,
    "xlnet-base": 2e-5,
    "xlnet-large": 1e-5,
    "roberta-base": 3e-5,
    "roberta-large": 1e-5,
    "minilm": 2e-4,
}
ALIAS_OF = {repository: alias for alias, repository in ALIASES.items()}
ENCODER_FILE = "encoder.json"  # the architecture, in a folder of our own layout

GELU_FORMS = {"gelu": "none", "gelu_new": "tanh", "gelu_pytorch_tanh": "tanh"}
ROBERTA_TYPES = ("roberta", "xlm-roberta", "camembert")
DISTILBERT_NAMES = {  # and BERT's for the same settings
    "dim": "hidden_size",
    "n_layers": "num_hidden_layers",
    "n_heads": "num_attention_heads",
    "hidden_dim": "intermediate_size",
    "activation": "hidden_act",
    "dropout": "hidden_dropout_prob",
    "attention_dropout": "attention_probs_dropout_prob",
}

# Settings that change the computation, and the one value of each that is implemented.
FIXED_SETTINGS = {
    "position_embedding_type": "absolute",
    "is_decoder": False,
    "tie_word_embeddings": True,
    "attn_type": "bi",
    "bi_data": False,
    "same_length": False,
    "clamp_len": -1,
}


@dataclass(frozen=True)
class Architecture:
    family: str  # "bert" (RoBERTa, DistilBERT and ELECTRA too) or "xlnet"
    vocabulary: int
    width: int
    layers: int
    heads: int
    inner: int  # the feed-forward width
    max_pieces: int = 512
    norm_eps: float = 1e-12
    gelu: str = "none"  # torch's `approximate`: "none" is the erf form, "tanh" the other
    dropout: float = 0.1
    attention_dropout: float = 0.1
    embedding_width: int | None = None  # if not `width`, as in the small ELECTRA


def starting_rate(plm: str, shape: Architecture) -> float:
    size = shape.layers * shape.width**2
    by_size = 2e-4 if size < 1e6 else 1e-4 if size < 4e6 else 3e-5 if size < 1e7 else 1e-5
    return RATES.get(ALIAS_OF.get(plm, plm), by_size)


def first_position(config: dict[str, Any]) -> int:
    """RoBERTa's position table starts after its padding id."""
    return config.get("pad_token_id", 1) + 1 if config.get("model_type") in ROBERTA_TYPES else 0


def read_architecture(config: dict[str, Any]) -> Architecture:
    kind = config.get("model_type", "xlnet" if "d_model" in config else "bert")
    if kind not in ("bert", "distilbert", "electra", "xlnet", *ROBERTA_TYPES):
        raise UserError(
            f"the model type is {kind}; "
            "rel runs BERT, DistilBERT, ELECTRA, RoBERTa, XLM-R and XLNet"
        )
    if kind == "distilbert":
        config = {DISTILBERT_NAMES.get(name, name): value for name, value in config.items()}
    for name, value in FIXED_SETTINGS.items():
        if config.get(name) not in (value, None):
            raise UserError(f"{name} is {config[name]}, and only {value} is implemented")
    activation = config.get("ff_activation" if kind == "xlnet" else "hidden_act", "gelu")
    if activation not in GELU_FORMS:
        raise UserError(f"the activation is {activation}, and only GELU is implemented")
    try:
        if kind == "xlnet":
            return Architecture(
                family="xlnet",
                vocabulary=config.get("vocab_size") or config["n_token"],
                width=config["d_model"],
                layers=config["n_layer"],
                heads=config["n_head"],
                inner=config["d_inner"],
                norm_eps=config.get("layer_norm_eps", 1e-12),
                gelu=GELU_FORMS[activation],
                dropout=config.get("dropout", 0.1),
                attention_dropout=config.get("dropout", 0.1),
            )
        embedding_width = config.get("embedding_size") if kind == "electra" else None
        return Architecture(
            family="bert",
            vocabulary=config["vocab_size"],
            width=config["hidden_size"],
            layers=config["num_hidden_layers"],
            heads=config["num_attention_heads"],
            inner=config["intermediate_size"],
            max_pieces=config["max_position_embeddings"] - first_position(config),
            norm_eps=config.get("layer_norm_eps", 1e-12),
            gelu=GELU_FORMS[activation],
            dropout=config.get("hidden_dropout_prob", 0.1),
            attention_dropout=config.get("attention_probs_dropout_prob", 0.1),
            embedding_width=None if embedding_width == config["hidden_size"] else embedding_width,
        )
    except KeyError as error:
        raise UserError(f"not an encoder's config, as the setting {error} is missing") from None
