"""A Bayes mixture over rules, trees, counts, parities and smooth models of a table."""
