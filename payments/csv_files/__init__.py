"""Readers for the CSV files that companies upload. They are pure: no database, clock or flags."""
