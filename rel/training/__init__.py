"""The one training loop, and its users: classifiers, parsers, pretraining and tuning."""
