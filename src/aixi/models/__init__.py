"""Every μ and ξ: distributions over percepts given the history."""
