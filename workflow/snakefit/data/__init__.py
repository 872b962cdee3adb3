"""Cleaning, auditing and splitting a table, and expressions on its columns."""
