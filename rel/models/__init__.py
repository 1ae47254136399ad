"""The classifiers: R-BERT with the path, and the path CNN."""
