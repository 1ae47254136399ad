"""Checkpoints: download, convert and store them. The shipped parser weights live here too."""
