"""The classifiers, a folder each: its settings in `__init__.py`, and its network beside them."""
