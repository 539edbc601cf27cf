"""Concept learning: agents whose hypotheses are formulas, and the counts that judge them."""
