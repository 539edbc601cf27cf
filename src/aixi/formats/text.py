"""Decoding of the bytes of a text file."""

from aixi.core.errors import InputError

ENCODING_ADVICE = "pass --encoding (in Python, encoding=), such as cp1252 or utf-16"


def decode_text(
    content: bytes, source: str, encoding: str | None = None, errors: str = "strict"
) -> str:
    """Decode ``content``, as UTF-8 if ``encoding`` is None, and remove a byte order mark.

    Raises:
        InputError: ``encoding`` is unknown, or ``content`` is not valid in it.
    """
    try:
        return content.decode(encoding or "utf-8", errors).removeprefix("\ufeff")
    except LookupError:
        raise InputError(f"unknown text encoding {encoding!r}") from None
    except UnicodeError:
        raise InputError(f"{source} is not {encoding or 'UTF-8'} text: {ENCODING_ADVICE}") from None


def validate_decoding(text: str, source: str) -> None:
    """Raise InputError if NUL is as frequent as in UTF-16 that was decoded as UTF-8."""
    sample = text[:1000].rstrip("\0")
    if 5 * sample.count("\0") > len(sample):
        raise InputError(f"{source} contains NUL characters; if it is text, {ENCODING_ADVICE}")
