"""Where a pretrained encoder's files are: behind an alias, on the hub, or in a folder."""

import errno
import logging
from pathlib import Path

from rel.weights.architecture import ALIASES
from rel.weights.errors import UserError
from rel.weights.storage import checksums

DISK_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EACCES, errno.ENOTDIR)

# The shipped parsers are changes to exactly these files, and give nonsense trees with others.
REVISIONS = {"FacebookAI/roberta-base": "e2da8e2f811d1448a5b465c236feacd80ffbac7b"}
CHECKSUMS = {
    "FacebookAI/roberta-base": {
        "config.json": "ef0185e2aae6e06c5f105a285006952c340e20c7dbf43c86ec82601b13fc45e9",
        "tokenizer.json": "1ddabbfb9ae2e6bf6708478cb83a7eb67a3cceafe236cceb4b7ce745682840be",
        "model.safetensors": "e85be837175fe7dc2c57e8e58cac345a53dbfb4e411fb825bc039b67e2aef151",
    }
}


def find_file(plm: str, *names: str) -> Path:
    """The first of `names` that the encoder has. A file that is cached needs no connection."""
    if path := optional_file(plm, *names):
        return path
    if _is_folder(plm):
        raise UserError(f"{plm}: this encoder folder has no {' or '.join(names)}")
    raise UserError(f"{plm}: the hub has no {' or '.join(names)} under this name")


def optional_file(plm: str, *names: str) -> Path | None:
    """None only if the files do not exist. A failure to fetch one is an error."""
    if _is_folder(plm):
        return next((Path(plm) / name for name in names if (Path(plm) / name).is_file()), None)

    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from huggingface_hub.errors import HFValidationError

    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)  # one message, not each retry
    repository = ALIASES.get(plm, plm)
    revision = REVISIONS.get(repository)
    try:
        cached = {n: try_to_load_from_cache(repository, n, revision=revision) for n in names}
    except HFValidationError:
        raise UserError(f"{plm}: no such folder; {_choices()}") from None
    for path in cached.values():
        if isinstance(path, str):
            return Path(path)
    for name in [name for name in names if cached[name] is None]:  # the rest are known to be absent
        try:
            return Path(hf_hub_download(repository, name, revision=revision))
        except Exception as error:  # the hub's client raises its HTTP library's errors too
            if cause := _cause(error, repository):
                raise UserError(f"{plm}: cannot download {name}: {cause}") from None
    return None


def check_pinned(plm: str) -> None:
    """Refuse a pinned encoder whose cached files are not the published ones."""
    pinned = {} if _is_folder(plm) else CHECKSUMS.get(ALIASES.get(plm, plm), {})
    for name, expected in pinned.items():
        path = find_file(plm, name)
        if checksums(path.parent, [name]).get(name) != expected:
            raise UserError(
                f"{plm}: its {name} is damaged, or is not the published one; "
                f"delete {path.resolve()} to download it again"
            )


def _is_folder(plm: str) -> bool:
    return plm not in ALIASES and Path(plm).is_dir()


def _choices() -> str:
    return f"an encoder is a folder, a hub id or one of {', '.join(ALIASES)}"


def _cause(error: BaseException, repository: str) -> str | None:
    """Why a download failed, and what helps; or None if the repository just lacks the file."""
    from huggingface_hub import constants, errors

    if isinstance(error, errors.LocalEntryNotFoundError):  # which hides every kind of failure
        error = error.__cause__ or error
    page = f"{constants.ENDPOINT}/{repository}"
    elsewhere = f"copy the model from another machine's cache into {constants.HF_HUB_CACHE}"
    if isinstance(error, errors.GatedRepoError):
        return f"the repository is gated; accept its terms at {page}, and run `hf auth login`"
    if isinstance(error, errors.RepositoryNotFoundError):
        return f"{page} does not exist, or is private and needs `hf auth login`; {_choices()}"
    if isinstance(error, errors.RevisionNotFoundError):
        return f"{page} lacks the revision {REVISIONS.get(repository, 'main')}; {elsewhere}"
    if isinstance(error, errors.HfHubHTTPError):
        status = error.response.status_code
        if status in (401, 403):
            return (
                f"{page} refused access (HTTP {status}); check any token or proxy, or {elsewhere}"
            )
        return None if status == 404 else f"{page} answered HTTP {status}; try again later"
    if isinstance(error, errors.OfflineModeIsEnabled):
        return f"HF_HUB_OFFLINE is set; unset it, or {elsewhere}"
    if isinstance(error, OSError) and error.errno in DISK_FAULTS:
        return (
            f"{constants.HF_HUB_CACHE} cannot be written ({error.strerror}); "
            "HF_HOME chooses another folder"
        )
    detail = f"{type(error).__name__}: {error}".partition("\n")[0]
    return f"the transfer from {page} failed ({detail}); try again, or {elsewhere}"
