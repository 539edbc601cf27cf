"""Programs that explain integer sequences: the language, its code and the search."""
