"""`train`: a data set in, a run folder out."""
