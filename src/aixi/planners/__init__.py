"""Ways to choose an action from a model."""
