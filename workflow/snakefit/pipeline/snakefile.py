"""The little that snakefit needs from Snakemake's own objects: which config to read, and when a run has ended."""

import atexit
import os
from pathlib import Path
from typing import Any

from snakemake.pathvars import Pathvars

from snakefit.config.nodes import Node, from_python, overlaid, plain, read_yaml
from snakefit.config.plan import Plan, resolve
from snakefit.errors import SnakefitError
from snakefit.pipeline.pipeline import Pipeline

DEFAULT_CONFIG = Path("config/config.yaml")


def load_study(workflow: Any, config: dict[str, Any]) -> Pipeline:
    """Read the config strictly and check it. A mistake ends the run with its message alone."""
    as_module = not workflow.modifier.is_main_snakefile()
    conda = any(method.name == "CONDA" for method in workflow.deployment_settings.deployment_method)
    try:
        pipeline = Pipeline(_read_plan(workflow, config if as_module else None), as_module, conda)
        results = Path(workflow.modifier.pathvars.apply("<results>"))
        pipeline.check_paths(results)
        # In a module, another rule may still have to make the data, so only the jobs can check it.
        if workflow.is_main_process and not as_module:
            pipeline.check_changes(results)
        pipeline.plan.refuse_problems()
    except SnakefitError as error:
        raise SystemExit(f"snakefit: {error}") from None
    except OSError as error:
        raise SystemExit(f"snakefit: {error}. Free some space or fix the permissions, and run again.") from None
    return pipeline


def close_with(workflow: Any, lines: str, report: str) -> None:
    """End every run that leaves the report up to date with `lines`. `onsuccess` skips runs with nothing to do."""
    # Snakemake has left the working directory by the time that Python exits.
    folder = Path.cwd()

    def say() -> None:
        ran = workflow.scheduler and not (workflow.dryrun or workflow.remote_execution_settings.immediate_submit)
        if ran and any(report in job.output for job in workflow.dag.jobs) and not any(workflow.dag.needrun_jobs()):
            text = (folder / lines).read_text(encoding="utf-8")
            print(text.replace(report, os.path.relpath(folder / report)))

    if workflow.is_main_process:
        atexit.register(say)


def _read_plan(workflow: Any, module_config: dict[str, Any] | None) -> Plan:
    """Snakemake's own reading has lost line numbers and duplicate keys, and guessed at types."""
    problems: list[str] = []
    if module_config:
        return resolve(from_python(module_config, "the module's config"), "the module's config", problems)
    overrides = dict(workflow.config_settings.config)
    files = [Path(file) for file in workflow.overwrite_configfiles or []]
    files = files or [DEFAULT_CONFIG] * (DEFAULT_CONFIG.exists() or not overrides)
    root: Node = {}
    for file in files:
        root = overlaid(
            root, read_yaml(file.relative_to(Path.cwd()) if file.is_relative_to(Path.cwd()) else file, problems)
        )
    if overrides:
        root = overlaid(root, from_python(overrides, "--config"))
    # Snakemake has not seen the default config, and so not its `pathvars`.
    workflow.modifier.pathvars.update(Pathvars.from_config(plain(root)))
    return resolve(root, str(next(iter(files), "--config")), problems)
