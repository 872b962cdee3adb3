# Snakemake applies these to every run.

# A job that was killed is simply run again.
rerun-incomplete: true
# snakefit locks the results itself, in a way that cannot outlive a killed run.
nolock: true
# The default scheduler starts a solver before each round of jobs, which takes longer than it saves here.
scheduler: greedy
# On a cluster, this is how the reason for a failure reaches the terminal.
show-failed-logs: true
