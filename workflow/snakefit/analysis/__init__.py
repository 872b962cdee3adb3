"""Fitting, validation, inference, diagnostics and comparison."""
