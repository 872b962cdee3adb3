"""Training sets, as small factors: their rows, outlier rules and scaling."""
