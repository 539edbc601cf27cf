"""Operations on sets of history rows."""

import numpy as np

from aixi.core.arrays import Ints


def subsample_rows(rows: Ints, max_count: int) -> Ints:
    """Return at most ``max_count`` of ``rows``: the earliest, which explore, and the latest."""
    if len(rows) <= max_count:
        return rows
    return np.concatenate([rows[: max_count // 2], rows[-(max_count // 2) :]])


def factorize_tuples(columns: Ints) -> tuple[Ints, Ints]:
    """Number the distinct tuples of non-negative integers, in lexicographic order.

    Args:
        columns: One tuple in each column, shape [tuple_length, item_count].

    Returns:
        The first item with each id, shape [id_count], and each item's id, shape [item_count].
    """
    ids = np.zeros(columns.shape[1], np.int64)
    bound = 1
    for component in columns:
        size = int(component.max(initial=0)) + 1
        if bound * size >= 2**62:
            ids, bound = np.unique(ids, return_inverse=True)[1], len(ids)
        ids, bound = ids * size + component, bound * size
    _, first_items, ids = np.unique(ids, return_index=True, return_inverse=True)
    return first_items, ids
