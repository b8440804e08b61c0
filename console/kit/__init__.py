"""What every console page is built from."""
