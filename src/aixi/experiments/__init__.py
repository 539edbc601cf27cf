"""The run loop, comparisons over many seeds, demonstrations and reports."""
