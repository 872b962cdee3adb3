rule read_new_rows:
    """Read the experiment's `predict` table the way its training table was read."""
    input:
        settings_of("predict/{experiment}"),
        experiment_inputs,
        stages("design"),
        predict_file,
    output:
        directory(f"{EXPERIMENT_WORK}/new_rows"),
    log:
        "<results>/logs/read_new_rows/{experiment}.log",
    localrule: FIRST_JOBS_ARE_LOCAL
    conda:
        "../../environment.yml"
    threads: demands.threads
    resources:
        mem_mb=demands.mem_mb,
    run:
        pipeline.run("predictions.read_new_rows", locals())


rule predict:
    """Predict for those rows with every variant."""
    input:
        settings_of("predict/{experiment}"),
        experiment_inputs,
        FITTED,
        rules.read_new_rows.output,
    output:
        f"{EXPERIMENT}/predictions.csv",
        f"{EXPERIMENT}/predicted_rows.csv",
    log:
        "<results>/logs/predict/{experiment}.log",
    conda:
        "../../environment.yml"
    threads: demands.threads
    resources:
        mem_mb=demands.mem_mb,
    run:
        pipeline.run("predictions.predict", locals())
