"""Decision trees stored in arrays, and regression forests."""
