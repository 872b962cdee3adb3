"""Result tables as readers see them. The page, the notebook card and summary.txt lay out the same ones."""
