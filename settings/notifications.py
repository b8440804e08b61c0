"""Settings of the notifications app."""
