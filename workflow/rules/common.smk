try:
    from snakefit.pipeline.snakefile import close_with, load_study
except ModuleNotFoundError as error:
    # Also under --sdm conda: Snakemake itself checks the config and the data.
    raise SystemExit(f"snakefit: {error}. Install snakefit into the environment that runs Snakemake.")

pipeline = load_study(workflow, config)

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
    return ancient(path) if pipeline.nameable(path) else []


def data_file(wildcards):
    return user_file(pipeline.plan.datasets[wildcards.dataset].path)


def predict_file(wildcards):
    return user_file(pipeline.plan.experiments[wildcards.experiment].predict)


def experiment_inputs(wildcards):
    dataset = pipeline.dataset_of(wildcards.experiment)
    work = DATASET_WORK.format(dataset=dataset)
    scopes = [f"fit/{wildcards.experiment}", f"clean/{dataset}"]
    return [*map(settings_file, scopes), f"{work}/table", f"{work}/selection"]


def stages(*rule_names):
    return [f"{EXPERIMENT_WORK}/{name}.stage" for name in rule_names]


def tables(*names):
    return {name: f"{EXPERIMENT}/{name}.csv" for name in names}


def settings_text(wildcards):
    return pipeline.settings[wildcards.scope]
