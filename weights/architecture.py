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
    "modernbert-base": "answerdotai/ModernBERT-base",
    "modernbert-large": "answerdotai/ModernBERT-large",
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
    "modernbert-base": 5e-5,
    "modernbert-large": 2e-5,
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
    family: str  # "bert" (RoBERTa, DistilBERT and ELECTRA too), "modernbert" or "xlnet"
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
    # Only for ModernBERT:
    global_every: int = 1  # the layers between are local
    window: int = 0  # the pieces that a local layer sees on either side
    global_base: float = 0.0  # of the rotary positions' wavelengths
    local_base: float = 0.0


def starting_rate(plm: str, shape: Architecture) -> float:
    size = shape.layers * shape.width**2
    by_size = 2e-4 if size < 1e6 else 1e-4 if size < 4e6 else 3e-5 if size < 1e7 else 1e-5
    return RATES.get(ALIAS_OF.get(plm, plm), by_size)


def first_position(config: dict[str, Any]) -> int:
    """RoBERTa's position table starts after its padding id."""
    return config.get("pad_token_id", 1) + 1 if config.get("model_type") in ROBERTA_TYPES else 0


def read_architecture(config: dict[str, Any]) -> Architecture:
    kind = config.get("model_type", "xlnet" if "d_model" in config else "bert")
    if kind not in ("bert", "distilbert", "electra", "modernbert", "xlnet", *ROBERTA_TYPES):
        raise UserError(
            f"the model type is {kind}; "
            "rel runs BERT, DistilBERT, ELECTRA, RoBERTa, XLM-R, ModernBERT and XLNet"
        )
    if kind == "distilbert":
        config = {DISTILBERT_NAMES.get(name, name): value for name, value in config.items()}
    for name, value in FIXED_SETTINGS.items():
        if config.get(name) not in (value, None):
            raise UserError(f"{name} is {config[name]}, and only {value} is implemented")
    named = {"xlnet": "ff_activation", "modernbert": "hidden_activation"}.get(kind, "hidden_act")
    activation = config.get(named, "gelu")
    if activation not in GELU_FORMS:
        raise UserError(f"the activation is {activation}, and only GELU is implemented")
    try:
        if kind == "modernbert":
            return _modernbert(config, GELU_FORMS[activation])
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


def _modernbert(config: dict[str, Any], gelu: str) -> Architecture:
    """transformers 5 lists each layer's kind and each kind's positions; the hub's files do not."""
    layers, every = config["num_hidden_layers"], config.get("global_attn_every_n_layers", 3)
    if kinds := config.get("layer_types"):
        is_global = [kind == "full_attention" for kind in kinds]
        every = [*is_global, True].index(True, 1)
        if is_global != [depth % every == 0 for depth in range(layers)]:
            raise UserError("layer_types is irregular, and only evenly spaced ones are implemented")
    rotary = config.get("rope_parameters") or {}
    whole, nearby = (rotary.get(kind) or {} for kind in ("full_attention", "sliding_attention"))
    scaled = any(kind.get("rope_type", "default") != "default" for kind in (whole, nearby))
    if scaled or config.get("rope_scaling"):
        raise UserError("its rotary positions are scaled, which is not implemented")
    return Architecture(
        family="modernbert",
        vocabulary=config["vocab_size"],
        width=config["hidden_size"],
        layers=layers,
        heads=config["num_attention_heads"],
        inner=config["intermediate_size"],
        max_pieces=min(config["max_position_embeddings"], 512),  # attention fills a square grid
        norm_eps=config.get("norm_eps", 1e-5),
        gelu=gelu,
        dropout=config.get("mlp_dropout", 0.0),
        attention_dropout=config.get("attention_dropout", 0.0),
        global_every=every,
        window=config.get("local_attention", 128) // 2,
        global_base=whole.get("rope_theta") or config.get("global_rope_theta", 160_000.0),
        local_base=nearby.get("rope_theta") or config.get("local_rope_theta", 10_000.0),
    )
