"""Results for people to read: summaries, tables, figures and the error page."""
