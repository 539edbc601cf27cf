"""The default agent: a mixture of model classes, a planner for each, and one exploration rule."""
