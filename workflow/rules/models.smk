rule design:
    """Turn each variant's formula into columns."""
    input:
        experiment_inputs,
    output:
        stages("design"),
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
        **tables("excluded", "outliers"),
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
        **tables("coefficients", "centres", "anova", "path", "trace", "accuracy", "nested"),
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
        **tables("summary", "folds", "selection", "learning"),
        model=f"{EXPERIMENT}/model.msgpack",
        held_out=f"{EXPERIMENT_WORK}/held_out",
    log:
        "<results>/logs/cross_validate/{experiment}.log",
    conda:
        "../../environment.yml"
    threads: demands.threads
    resources:
        mem_mb=demands.mem_mb,
    run:
        pipeline.run("models.cross_validate", locals())


MODELS = [*rules.design.output, *rules.remove_outliers.output, *rules.fit.output, *rules.cross_validate.output]


rule diagnose:
    """Test the assumptions, measure each row's influence, and say what matters."""
    input:
        experiment_inputs,
        MODELS,
    output:
        **tables("tests", "findings", "effects", "sensitivity", "coverage"),
        text=report(
            f"{EXPERIMENT}/summary.txt",
            caption="../captions/summary.rst",
            category="Experiments",
            subcategory="{experiment}",
            labels={"item": "summary"},
        ),
        observations=f"{EXPERIMENT}/observations.parquet",
    log:
        "<results>/logs/diagnose/{experiment}.log",
    conda:
        "../../environment.yml"
    threads: demands.half_threads
    resources:
        mem_mb=demands.mem_mb,
    run:
        pipeline.run("models.diagnose", locals())


rule predict:
    """Predict for the experiment's `predict` table."""
    input:
        settings_of("predict/{experiment}"),
        experiment_inputs,
        stages("design", "remove_outliers", "fit", "cross_validate"),
        predict_file,
    output:
        f"{EXPERIMENT}/predictions.csv",
    log:
        "<results>/logs/predict/{experiment}.log",
    conda:
        "../../environment.yml"
    threads: demands.threads
    resources:
        mem_mb=demands.mem_mb,
    run:
        pipeline.run("models.predict", locals())
