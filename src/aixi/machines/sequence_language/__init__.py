"""Syntax, parser, prefix code and interpreter of integer-sequence programs."""
