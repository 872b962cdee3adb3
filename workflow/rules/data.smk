rule settings:
    """Record all that a group of jobs depends on, in a file named after its content."""
    output:
        "<results>/work/settings/{scope}/{fingerprint}.settings.json",
    log:
        "<results>/logs/settings/{scope}/{fingerprint}.log",
    localrule: True
    conda:
        "../../environment.yml"
    params:
        text=settings_text,
        folder=subpath(output[0], parent=True),
    shell:
        # The old file goes, so that returning to earlier settings is a change too.
        "(rm -f {params.folder:q}/*.json && printf %s {params.text:q} > {params.folder:q}/.partial"
        " && mv {params.folder:q}/.partial {output:q}) 2>&1 | tee {log:q} >&2"


rule read:
    """Read the file and type its columns."""
    input:
        data_file,
        settings=settings_of("read/{dataset}"),
    output:
        directory(f"{DATASET_WORK}/table"),
    log:
        "<results>/logs/read/{dataset}.log",
    conda:
        "../../environment.yml"
    threads: pipeline.threads
    resources:
        mem_mb=pipeline.mem_mb,
    params:
        run=pipeline.run,
    shell:
        "{params.run:q} read --input {input.settings:q} --output {output:q} --log {log:q}"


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
        flow=f"{DATASET}/flow.csv",
        reading=f"{DATASET}/reading.csv",
        selection=f"{DATASET_WORK}/selection",
    log:
        "<results>/logs/clean/{dataset}.log",
    conda:
        "../../environment.yml"
    threads: pipeline.threads
    resources:
        mem_mb=pipeline.mem_mb,
    params:
        run=pipeline.run,
    shell:
        "{params.run:q} clean --input {input:q} --output {output:q} --log {log:q}"
