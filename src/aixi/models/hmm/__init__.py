"""Input-output hidden Markov models, fitted by expectation-maximisation."""
