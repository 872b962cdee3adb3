rule plot:
    """Draw an experiment's figures."""
    input:
        settings_file("plot"),
        settings_of("fit/{experiment}"),
        audit_of_experiment,
        rules.diagnose.output.plots,
    output:
        figures=report(
            directory(f"{EXPERIMENT}/figures"),
            patterns=["{figure}.png"],
            caption="../captions/figure.rst",
            category="Experiments",
            subcategory="{experiment}",
            labels={"item": "{figure}"},
        ),
    log:
        "<results>/logs/plot/{experiment}.log",
    conda:
        "../../environment.yml"
    threads: 1
    resources:
        mem_mb=demands.mem_mb,
    run:
        pipeline.run("plots.plot", locals())


rule leaderboard:
    """Rank the experiments of each dataset and target on the same rows and folds."""
    input:
        settings_file("leaderboard"),
        expand([rules.read.output[0], rules.clean.output.selection], dataset=pipeline.datasets),
        expand(rules.cross_validate.output.held_out, experiment=pipeline.experiments),
    output:
        report(
            "<results>/leaderboard.csv",
            caption="../captions/leaderboard.rst",
            category="Answers",
            labels={"item": "leaderboard"},
        ),
    log:
        "<results>/logs/leaderboard.log",
    conda:
        "../../environment.yml"
    threads: 1
    resources:
        mem_mb=demands.mem_mb,
    run:
        pipeline.run("ranking.leaderboard", locals())


rule advise:
    """Put the findings into words, with advice that no experiment has tried yet."""
    input:
        settings_file("advise"),
        rules.leaderboard.output,
        expand(rules.clean.output.audit, dataset=pipeline.datasets),
        expand(rules.diagnose.output.diagnoses, experiment=pipeline.experiments),
    output:
        directory("<results>/work/advice"),
    log:
        "<results>/logs/advise.log",
    conda:
        "../../environment.yml"
    threads: 1
    resources:
        mem_mb=demands.mem_mb,
    run:
        pipeline.run("advice.advise", locals())


rule summarise:
    """Write an experiment's findings, and its summary as text."""
    input:
        settings_file("advise"),
        settings_of("fit/{experiment}"),
        audit_of_experiment,
        rules.advise.output,
    output:
        f"{EXPERIMENT}/findings.csv",
        f"{EXPERIMENT}/checks.csv",
        text=report(
            f"{EXPERIMENT}/summary.txt",
            caption="../captions/summary.rst",
            category="Experiments",
            subcategory="{experiment}",
            labels={"item": "summary"},
        ),
    log:
        "<results>/logs/summarise/{experiment}.log",
    localrule: True
    conda:
        "../../environment.yml"
    run:
        pipeline.run("advice.summarise", locals())


rule report:
    """Put everything into one HTML page, with tables and a methods paragraph for papers."""
    input:
        settings_file("report"),
        rules.leaderboard.output,
        expand(rules.clean.output.audit, dataset=pipeline.datasets),
        expand([rules.summarise.output.text, *rules.plot.output], experiment=pipeline.experiments),
        expand(rules.predict.output, experiment=pipeline.predicting),
    output:
        page=report(
            "<results>/report.html", caption="../captions/report.rst", category="Answers", labels={"item": "report"}
        ),
        figures=directory("<results>/figures"),
        manifest="<results>/manifest.json",
        markdown="<results>/paper/models.md",
        latex="<results>/paper/models.tex",
        html="<results>/paper/models.html",
        methods="<results>/paper/methods.md",
        closing=f"<results>/{snakefile.CLOSING}",
    log:
        "<results>/logs/report.log",
    conda:
        "../../environment.yml"
    threads: 1
    resources:
        mem_mb=demands.mem_mb,
    run:
        pipeline.run("publish.report", locals())
        if pipeline.as_module:
            snakefile.mirror(pipeline)
