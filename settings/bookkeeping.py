"""Settings of the bookkeeping app."""
