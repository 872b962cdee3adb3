"""For a manuscript: regression tables in four formats, and a methods paragraph."""
