"""The history as a table, and the features of it that models can condition on."""
