"""Planning on real-valued states."""
