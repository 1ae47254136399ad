"""Relation classification with shortest dependency paths."""
