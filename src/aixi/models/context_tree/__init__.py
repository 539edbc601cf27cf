"""Context trees over history features, grown by minimum description length."""
