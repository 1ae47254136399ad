"""Where a pretrained encoder's files are: behind an alias, on the hub, or in a folder."""

import logging
from pathlib import Path

from rel.weights.errors import UserError

ALIASES = {
    "bert-base": "google-bert/bert-base-uncased",
    "bert-large": "google-bert/bert-large-uncased",
    "xlnet-base": "xlnet/xlnet-base-cased",
    "xlnet-large": "xlnet/xlnet-large-cased",
    "roberta-base": "FacebookAI/roberta-base",
    "roberta-large": "FacebookAI/roberta-large",
    "minilm": "sentence-transformers/all-MiniLM-L6-v2",
}


def find_file(plm: str, *names: str) -> Path:
    """The first of `names` that the encoder has. A file that is cached needs no connection."""
    wanted = " or ".join(names)
    if plm not in ALIASES and Path(plm).is_dir():
        for name in names:
            if (Path(plm) / name).is_file():
                return Path(plm) / name
        raise UserError(f"{plm}: this encoder folder has no {wanted}")

    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from huggingface_hub.errors import HFValidationError

    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)  # one message, not each retry
    repository = ALIASES.get(plm, plm)
    unknown = f"--plm takes a folder, a hub id or one of {', '.join(ALIASES)}"
    try:
        for name in names:
            if isinstance(cached := try_to_load_from_cache(repository, name), str):
                return Path(cached)
        for name in names:
            try:
                return Path(hf_hub_download(repository, name))
            except HFValidationError:
                raise
            except Exception as error:  # the hub's client raises its HTTP library's errors too
                reason = type(error).__name__
    except HFValidationError:
        raise UserError(f"{plm}: no such folder; {unknown}") from None
    raise UserError(
        f"{plm}: cannot download {wanted} from huggingface.co/{repository} ({reason}). "
        f"Check the name and the connection, or copy the model's files to a folder; {unknown}"
    )
