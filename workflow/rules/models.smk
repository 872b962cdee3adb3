rule remove_outliers:
    """Build each variant's design, factor its folds, and apply its outlier rule."""
    input:
        experiment_inputs,
    output:
        stages("remove_outliers"),
        **tables("excluded", "outliers"),
    log:
        "<results>/logs/remove_outliers/{experiment}.log",
    conda:
        "../../environment.yml"
    threads: pipeline.threads
    resources:
        mem_mb=pipeline.mem_mb,
    params:
        run=pipeline.run,
    shell:
        "{params.run:q} remove_outliers --input {input:q} --output {output:q} --log {log:q}"


rule fit:
    """Fit every variant, tuning λ where it is not given."""
    input:
        experiment_inputs,
        stages("remove_outliers"),
    output:
        stages("fit"),
        **tables("coefficients", "centres", "anova", "path", "trace", "accuracy", "nested"),
    log:
        "<results>/logs/fit/{experiment}.log",
    conda:
        "../../environment.yml"
    threads: pipeline.threads
    resources:
        mem_mb=pipeline.mem_mb,
    params:
        run=pipeline.run,
    shell:
        "{params.run:q} fit --input {input:q} --output {output:q} --log {log:q}"


rule cross_validate:
    """Score every variant with all choices redone inside each fold, select one, and save it."""
    input:
        experiment_inputs,
        stages("remove_outliers", "fit"),
    output:
        stages("cross_validate"),
        **tables("summary", "folds", "selection", "learning"),
        model=f"{EXPERIMENT}/model.msgpack",
        held_out=f"{EXPERIMENT_WORK}/held_out",
    log:
        "<results>/logs/cross_validate/{experiment}.log",
    conda:
        "../../environment.yml"
    threads: pipeline.threads
    resources:
        mem_mb=pipeline.mem_mb,
    params:
        run=pipeline.run,
        folder=subpath(output.model, parent=True),
    shell:
        # An earlier model's predictions would stay if the experiment has lost its `predict` key.
        "rm -f {params.folder:q}/predictions.csv && "
        "{params.run:q} cross_validate --input {input:q} --output {output:q} --log {log:q}"


MODELS = [*rules.remove_outliers.output, *rules.fit.output, *rules.cross_validate.output]


rule diagnose:
    """Test the assumptions, measure each row's influence, and say what matters."""
    input:
        settings_file("diagnose"),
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
    threads: pipeline.half_threads
    resources:
        mem_mb=pipeline.mem_mb,
    params:
        run=pipeline.run,
    shell:
        "{params.run:q} diagnose --input {input:q} --output {output:q} --log {log:q}"


rule predict:
    """Predict for the experiment's `predict` table."""
    input:
        predict_file,
        settings=settings_of("predict/{experiment}"),
        data=experiment_inputs,
        stages=stages("remove_outliers", "fit", "cross_validate"),
    output:
        f"{EXPERIMENT}/predictions.csv",
    log:
        "<results>/logs/predict/{experiment}.log",
    conda:
        "../../environment.yml"
    threads: pipeline.threads
    resources:
        mem_mb=pipeline.mem_mb,
    params:
        run=pipeline.run,
    shell:
        "{params.run:q} predict --input {input.settings:q} {input.data:q} {input.stages:q}"
        " --output {output:q} --log {log:q}"
