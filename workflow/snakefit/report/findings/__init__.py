"""Findings in words, with the advice that the study has not yet tried."""
