"""The claims of the theory, each computed and set beside its bound."""
