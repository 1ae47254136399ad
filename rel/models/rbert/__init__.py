"""R-BERT with the path."""
