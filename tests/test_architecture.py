import ast
import subprocess
import sys

from support import ROOT

PACKAGE = ROOT / "workflow/snakefit"
LAYERS = ["config", "io", "data", "design", "linalg", "fitting", "estimators", "validation", "inference", "checks"]
LAYERS += ["results", "report", "pipeline", "api", "cli"]


def imported_layers(path):
    nodes = [node for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, ast.ImportFrom)]
    names = [f"{node.module}.{alias.name}".split(".") for node in nodes for alias in node.names]
    return {name[1] for name in names if name[0] == "snakefit"} & set(LAYERS)


def test_imports_point_up_the_list_and_linalg_stand_alone():
    for path in PACKAGE.rglob("*.py"):
        layer = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        allowed = LAYERS[: LAYERS.index(layer) + 1] if layer in LAYERS else ["api"] * (layer == "__init__")
        assert imported_layers(path) <= set(["linalg"] if layer == "linalg" else allowed), path


def test_a_model_job_loads_no_heavy_library():
    code = "import sys, snakefit.pipeline.models; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert not loaded & {"pandas", "polars", "matplotlib", "formulaic", "statsmodels", "scipy.stats"}
