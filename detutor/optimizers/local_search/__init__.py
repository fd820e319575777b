"""The local searches that refine the result of a DE."""
