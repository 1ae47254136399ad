"""`make reproduce-tables`: both papers' runs, then their tables and figures."""
