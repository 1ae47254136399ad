"""The path CNN."""
