usage:
  desc: >-
    Install snakefit with pip into the environment that runs Snakemake, point `config/config.yaml` at a table and list
    experiments. `config/README.md` explains every key.
  software-stack-deployment:
    conda: true
    singularity: false
    singularity+conda: false
  report: true
