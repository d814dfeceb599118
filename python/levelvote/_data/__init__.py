"""From what the user passes to checked, distinct points and class codes."""
