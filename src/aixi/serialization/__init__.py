"""Saved agents: the archive, versioned schemas and migrations."""
