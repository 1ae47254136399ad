"""The one error type, kept in the package that all the others import."""

from collections.abc import Iterator
from contextlib import contextmanager


class UserError(ValueError):
    """A mistake that the user can mend. The command prints the message and exits with 2."""


@contextmanager
def located(where: object) -> Iterator[None]:
    """Put a place, such as `rows.jsonl:12`, in front of any UserError raised inside."""
    try:
        yield
    except UserError as error:
        raise UserError(f"{where}: {error}") from None
