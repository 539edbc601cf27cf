"""From a log of past decisions to a policy, with intervals for its value."""
