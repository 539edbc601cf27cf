"""A query language whose programs compute features of the current episode."""
