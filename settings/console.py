"""Settings of the console app."""
