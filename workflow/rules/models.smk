rule design:
    """Turn each variant's formula into columns."""
    input:
        experiment_inputs,
    output:
        stages("design"),
        f"{EXPERIMENT_WORK}/megabytes",
        f"{EXPERIMENT_WORK}/terms.json",
    log:
        "<results>/logs/design/{experiment}.log",
    localrule: FIRST_JOBS_ARE_LOCAL
    conda:
        "../../environment.yml"
    threads: demands.threads
    resources:
        mem_mb=demands.mem_mb,
    run:
        pipeline.run("models.design", locals())


rule remove_outliers:
    """Factor each variant's folds, and apply its outlier rule."""
    input:
        experiment_inputs,
        stages("design"),
    output:
        stages("remove_outliers"),
        tables("remove_outliers"),
    log:
        "<results>/logs/remove_outliers/{experiment}.log",
    conda:
        "../../environment.yml"
    threads: demands.threads
    resources:
        mem_mb=demands.mem_mb,
    run:
        pipeline.run("models.remove_outliers", locals())


rule fit:
    """Fit every variant, tuning λ where it is not given."""
    input:
        experiment_inputs,
        stages("design", "remove_outliers"),
    output:
        stages("fit"),
        tables("fit"),
    log:
        "<results>/logs/fit/{experiment}.log",
    conda:
        "../../environment.yml"
    threads: demands.threads
    resources:
        mem_mb=demands.mem_mb,
    run:
        pipeline.run("models.fit", locals())


rule cross_validate:
    """Score every variant with all choices redone inside each fold, select one, and save it."""
    input:
        experiment_inputs,
        stages("design", "remove_outliers", "fit"),
    output:
        stages("cross_validate"),
        tables("cross_validate"),
        model=f"{EXPERIMENT}/model.msgpack",
        held_out=f"{EXPERIMENT_WORK}/held_out",
    log:
        "<results>/logs/cross_validate/{experiment}.log",
    conda:
        "../../environment.yml"
    threads: demands.threads_for_folds
    resources:
        mem_mb=demands.mem_mb,
    run:
        pipeline.run("models.cross_validate", locals())


# Later jobs name these for all that the rules above write, as each input costs Snakemake time.
FITTED = stages("design", "remove_outliers", "fit", "cross_validate")


rule diagnose:
    """Test the assumptions, measure each row's influence, and compute what the figures show."""
    input:
        experiment_inputs,
        FITTED,
    output:
        tables("diagnose"),
        observations=f"{EXPERIMENT}/observations.parquet",
        diagnoses=f"{EXPERIMENT_WORK}/diagnoses",
        plots=f"{EXPERIMENT_WORK}/plots",
    log:
        "<results>/logs/diagnose/{experiment}.log",
    conda:
        "../../environment.yml"
    threads: demands.threads
    resources:
        mem_mb=demands.mem_mb,
    run:
        pipeline.run("models.diagnose", locals())
