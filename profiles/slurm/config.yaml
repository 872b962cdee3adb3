# snakefit run --workflow-profile slurm
# Needs snakemake-executor-plugin-slurm. The rules ask for their own threads and memory.
executor: slurm
jobs: 50
default-resources:
  runtime: 60
# A shared file system may take a while to show a job's files.
latency-wait: 60
# A second attempt gets twice the memory.
retries: 1

# This profile replaces profiles/default, which explains these.
rerun-incomplete: true
nolock: true
scheduler: greedy
show-failed-logs: true
