"""Builds the benchmark programs, makes them race, and reports."""
