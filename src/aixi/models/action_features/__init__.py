"""The model class in which the reward depends on features of the candidate action."""
