"""Covariances, tests and effects."""
