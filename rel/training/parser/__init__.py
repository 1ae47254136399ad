"""`train-parser`: treebanks in, a parser folder out."""
