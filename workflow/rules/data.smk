rule settings:
    """Record all that a group of jobs depends on, in a file named after its content."""
    output:
        "<results>/work/settings/{scope}/{fingerprint}.settings.json",
    log:
        "<results>/logs/settings/{scope}/{fingerprint}.log",
    localrule: True
    conda:
        "../../environment.yml"
    run:
        pipeline.record(wildcards.scope, output[0])


rule read:
    """Read the file and type its columns."""
    input:
        settings_of("read/{dataset}"),
        data_file,
    output:
        directory(f"{DATASET_WORK}/table"),
    log:
        "<results>/logs/read/{dataset}.log",
    localrule: FIRST_JOBS_ARE_LOCAL
    conda:
        "../../environment.yml"
    threads: demands.threads
    resources:
        mem_mb=demands.mem_mb,
    run:
        pipeline.run("data.read", locals())


rule clean:
    """Choose the rows to keep, account for the others, and audit the columns."""
    input:
        settings_of("clean/{dataset}"),
        rules.read.output,
    output:
        audit=report(
            f"{DATASET}/audit.csv", caption="../captions/audit.rst", category="Data", labels={"dataset": "{dataset}"}
        ),
        excluded=f"{DATASET}/excluded.csv",
        excluded_rows=f"{DATASET}/excluded_rows.csv",
        flow=f"{DATASET}/flow.csv",
        reading=f"{DATASET}/reading.csv",
        selection=f"{DATASET_WORK}/selection",
    log:
        "<results>/logs/clean/{dataset}.log",
    localrule: FIRST_JOBS_ARE_LOCAL
    conda:
        "../../environment.yml"
    threads: demands.threads
    resources:
        mem_mb=demands.mem_mb,
    run:
        pipeline.run("data.clean", locals())
