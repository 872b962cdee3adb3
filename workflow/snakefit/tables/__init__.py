"""Reading, cleaning, auditing and splitting a table."""
