"""Typed keys, the strict loader and grid expansion."""
