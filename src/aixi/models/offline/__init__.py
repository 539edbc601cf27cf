"""Models that are fitted once to a whole log: kernel regression and decision trees."""
