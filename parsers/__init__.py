"""Words in, dependency trees out."""
