"""A trained model at work: its folders opened, rows to pairs, and answers to output."""
