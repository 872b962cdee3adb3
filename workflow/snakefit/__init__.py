"""Reproducible linear regression studies."""
