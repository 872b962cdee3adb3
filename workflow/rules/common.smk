try:
    from snakefit.pipeline import snakefile
    from snakefit.pipeline.pipeline import PATTERN
    from snakefit.pipeline.resources import Demands
    from snakefit.pipeline.sources import tables_of
except ModuleNotFoundError as error:
    # Also under --sdm conda: Snakemake itself checks the config and the data.
    raise SystemExit(f"snakefit: {error}. Install snakefit into the environment that runs Snakemake.")

pipeline = snakefile.load_study(workflow, config)
demands = Demands(pipeline)

# The preflight has done their work, so there is nothing to send to a cluster.
FIRST_JOBS_ARE_LOCAL = not pipeline.as_module
DATASET = "<results>/datasets/{dataset}"
EXPERIMENT = "<results>/experiments/{experiment}"
DATASET_WORK = "<results>/work/datasets/{dataset}"
EXPERIMENT_WORK = "<results>/work/experiments/{experiment}"


wildcard_constraints:
    dataset="[^/]+",
    experiment="[^/]+",


def settings_file(scope):
    return f"<results>/{pipeline.settings_file(scope)}"


def settings_of(scope):
    return lambda wildcards: settings_file(scope.format(**wildcards))


def user_file(path):
    if pipeline.as_module:
        return path  # An upstream rule may make it.
    # Its hash is in the settings, so its date must not matter, and Snakemake need not even know of it.
    return [] if PATTERN.search(path) else ancient(path)


def data_file(wildcards):
    return user_file(pipeline.plan.datasets[wildcards.dataset].path)


def predict_file(wildcards):
    return user_file(pipeline.predict_file(wildcards.experiment))


def unchanging(path):
    """A dataset's file, as an experiment's input. Its settings hold the data's hash, so it need not rerun when the table
    is read again for another experiment's columns."""
    return path if pipeline.as_module else ancient(path)


def audit_of_experiment(wildcards):
    return unchanging(f"{DATASET}/audit.csv".format(dataset=pipeline.dataset_of(wildcards.experiment)))


def experiment_inputs(wildcards):
    work = DATASET_WORK.format(dataset=pipeline.dataset_of(wildcards.experiment))
    return [settings_file(f"fit/{wildcards.experiment}"), unchanging(f"{work}/table"), unchanging(f"{work}/selection")]


def stages(*rule_names):
    return [f"{EXPERIMENT_WORK}/{name}.stage" for name in rule_names]


def tables(rule_name):
    return [f"{EXPERIMENT}/{name}.csv" for name in tables_of(rule_name)]
