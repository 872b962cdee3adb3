"""The saved model: its file, its schema, and the migration of earlier formats."""
