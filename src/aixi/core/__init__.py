"""Types and protocols that every layer shares: percepts, spaces, models, planners, discounts."""
