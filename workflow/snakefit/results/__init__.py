"""The result tables and the saved model."""
