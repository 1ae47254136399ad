"""Chen and Manning's (2014) greedy transition parser, with a tagger of its own."""
