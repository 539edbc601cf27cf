"""The built-in environments, each defined once as a ``World`` and adapted to Gymnasium."""
