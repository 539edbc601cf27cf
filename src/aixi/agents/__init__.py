"""The named agents, each composed from models and planners."""
