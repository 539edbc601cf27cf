"""Markdown tables without padding, printed a row at a time."""

import numpy as np


def format_figure(value):
    """Return ``value`` to two significant digits, without an exponent."""
    return np.format_float_positional(value, 2, fractional=False, trim="-")


def print_row(cells):
    print(f"|{'|'.join(map(str, cells))}|", flush=True)


def print_header(titles):
    print_row(titles)
    print_row(["---"] * len(titles))
