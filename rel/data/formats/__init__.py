"""A reader a file. Each gives our row, or a record that another reader turns into it."""
