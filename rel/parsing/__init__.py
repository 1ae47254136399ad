"""An example gets its tree: from a parser, from ready CoNLL-U, or from its own row."""
