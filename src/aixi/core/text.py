"""Escaping of users' text for terminals."""


def escape_unprintable(text: str) -> str:
    """Return ``text`` on one line, with each non-printable character escaped."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
