"""Reading relation data: one small reader a format, all yielding the same example type."""
