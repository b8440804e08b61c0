"""Settings of the sandbox app."""
