"""The little that snakefit needs from Snakemake's own objects: which config to read, and how a run begins and ends."""

import atexit
import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from snakemake.pathvars import Pathvars

from snakefit import limits
from snakefit.config.nodes import Node, Text, from_python, overlaid, plain, read_yaml
from snakefit.config.plan import Plan, resolve
from snakefit.errors import SnakefitError
from snakefit.pipeline import launcher
from snakefit.pipeline.folder import ResultsFolder
from snakefit.pipeline.job import DISK_REMEDY
from snakefit.pipeline.pipeline import PATTERN, JobFailed, Pipeline
from snakefit.pipeline.resources import MOST_THREADS, Demands

DEFAULT_CONFIG = Path("config/config.yaml")
CLOSING = "work/closing.txt"


def load_study(workflow: Any, config: dict[str, Any]) -> Pipeline:
    """Read the config strictly and check it. A mistake ends the run with its message alone."""
    as_module = not workflow.modifier.is_main_snakefile()
    # A module's run belongs to the workflow around it, and a cluster job's to the process that submitted it.
    in_charge = workflow.is_main_process and not as_module
    if in_charge and not workflow.output_settings.dryrun:
        launcher.worker()
    with _ending_on_mistakes():
        plan = _read_plan(workflow, config if as_module else None)
        results = ResultsFolder(Path(workflow.modifier.pathvars.apply("<results>")))
        pipeline = Pipeline(
            plan, results, as_module, preload=workflow.is_main_process and not workflow.output_settings.dryrun
        )
        pipeline.check_paths()
        if in_charge:
            _take_charge(workflow, pipeline)
        plan.refuse_problems()
        if in_charge:
            pipeline.check_paper_tables()
    return pipeline


def run_in_threads(rules: Iterable[Any]) -> None:
    """Snakemake starts itself anew for each job of a `run` block, unless the rule has a shell command to show.

    `--force-use-threads` would do the same, but not reach a workflow that uses this one as a module.
    """
    for rule in rules:
        if rule.is_run and any(call in rule.run_func_src for call in ("pipeline.run(", "pipeline.record(")):
            rule.shellcmd = f"# snakefit {rule.name}"


def start(workflow: Any, pipeline: Pipeline) -> None:
    """Before the first job."""
    if workflow.local_exec:
        _refuse_what_cannot_fit(pipeline, {job.wildcards.get("experiment") for job in workflow.dag.needrun_jobs()})
        # Only a cluster needs its submissions spaced, and the limiter's timer holds up the exit for a second.
        workflow.scheduler.job_rate_limiter = None
    if workflow.dag_settings.forceall:
        shutil.rmtree(pipeline.results.store, ignore_errors=True)
    pipeline.results.protect(path for job in workflow.dag.needrun_jobs() for path in job.output)
    if kept := pipeline.results.keep_other_study(str(next(iter(_config_files(workflow)), "--config"))):
        _say(f"The results of another config file are kept in {os.path.relpath(kept)}. Give each study its `output`.")


def mirror(pipeline: Pipeline) -> None:
    for place in pipeline.results.mirror(pipeline.plan, set(pipeline.fingerprints.values())):
        _say(f"No longer in the config, and moved to {os.path.relpath(place)}")


def _refuse_what_cannot_fit(pipeline: Pipeline, experiments: set[str | None]) -> None:
    for name in sorted(filter(None, experiments)):
        try:
            limits.require_memory(Demands(pipeline).of_design(name))
        except SnakefitError as error:
            pipeline.plan.complain("experiments", name, "formula", f"in '{name}', {error}")
    with _ending_on_mistakes():
        pipeline.plan.refuse_problems()


@contextmanager
def _ending_on_mistakes() -> Iterator[None]:
    try:
        yield
    except (SnakefitError, JobFailed) as error:
        raise SystemExit(f"snakefit: {error}") from None
    except OSError as error:
        raise SystemExit(f"snakefit: {error}. {DISK_REMEDY}") from None


def _take_charge(workflow: Any, pipeline: Pipeline) -> None:
    if pipeline.results.claim():
        atexit.register(_close, workflow, pipeline)
        pipeline.check_changes(min(workflow.resource_settings.cores or 1, MOST_THREADS))
    elif not workflow.output_settings.dryrun:
        raise SnakefitError(f"another run is writing to {pipeline.results.name}. Wait for it, or stop it.")


def _close(workflow: Any, pipeline: Pipeline) -> None:
    """At the exit, because `onsuccess` skips runs with nothing to do, and `onerror` those that are interrupted."""
    results, ran = pipeline.results, workflow.scheduler and not workflow.dryrun
    if ran and workflow.remote_execution_settings.immediate_submit:
        return  # The jobs are still to run.
    succeeded = ran and not any(workflow.dag.needrun_jobs())
    made = [path for job in workflow.dag.jobs for path in job.output] if succeeded else []
    try:
        if results.close(made) and ran and not succeeded:
            _say(f"{os.path.relpath(results.root)} holds the results of the last run that succeeded.")
        if (report := str(results.name / "report.html")) in made:
            mirror(pipeline)
            text = (results.root / CLOSING).read_text(encoding="utf-8")
            print(text.replace(report, os.path.relpath(results.root / "report.html")))
    except OSError as error:
        _say(f"{error}. {DISK_REMEDY}")


def _say(message: str) -> None:
    print(f"snakefit: {message}", file=sys.stderr)


def _config_files(workflow: Any) -> list[Path]:
    files = [Path(file) for file in workflow.overwrite_configfiles or []]
    if not files and (DEFAULT_CONFIG.exists() or not workflow.config_settings.config):
        return [DEFAULT_CONFIG]
    return [file.relative_to(Path.cwd()) if file.is_relative_to(Path.cwd()) else file for file in files]


def _read_plan(workflow: Any, module_config: dict[str, Any] | None) -> Plan:
    """Snakemake's own reading has lost line numbers and duplicate keys, and guessed at types."""
    problems: list[str] = []
    root: Node = {}
    if module_config:
        root, source = from_python(module_config, "the module's config"), "the module's config"
    else:
        files = _config_files(workflow)
        source = str(next(iter(files), "--config"))
        for file in files:
            root = overlaid(root, read_yaml(file, problems))
        if overrides := dict(workflow.config_settings.config):
            root = overlaid(root, from_python(overrides, "--config"))
        # Snakemake has not seen the default config, and so not its `pathvars`.
        workflow.modifier.pathvars.update(Pathvars.from_config(plain(root)))
    if output := _output(root):
        workflow.modifier.pathvars.update(Pathvars.from_config({"pathvars": {"results": output}}))
    return resolve(root, source, problems)


def _output(root: Node) -> str | None:
    for key, value in root.items() if isinstance(root, dict) else ():
        if key == "output" and value is not None:
            if not isinstance(value, Text) or not value.strip() or PATTERN.search(value):
                raise SnakefitError(f"{key.place}: `output` must be the path of a folder, without {{}} or <>.")
            folder = Path(value).expanduser()
            if Path.cwd().is_relative_to(folder.resolve()) or folder.is_file():
                raise SnakefitError(f"{key.place}: `output` must be a folder of its own, such as `results`.")
            return str(folder)
    return None
