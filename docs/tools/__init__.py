"""What maintainers run to regenerate pages of the manual. It is not installed."""
