"""The real-process drill that scripts/drill runs."""
