"""`pretrain`: plain text in, an encoder folder out."""
