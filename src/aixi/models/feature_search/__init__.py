"""The search for feature programs that predict what a model leaves unexplained."""
