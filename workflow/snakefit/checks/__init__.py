"""Residual tests and findings."""
