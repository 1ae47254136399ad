"""Relation data: rows from files or memory, and their pairs, splits and labels."""
