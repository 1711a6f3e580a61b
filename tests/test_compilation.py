import ast
import gc
import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import survbag as sb
from survbag.collector import long_lived
from survbag.kernel_cache import sources

PACKAGE = Path(sb.__file__).parent
CODE = "import survbag as sb; print(sb.metrics.concordance(sb.Surv([1, 2], [1, 1]), [2, 1]))"
# A kernel, its callee and the callee's constant, each in a file of its own.
TINY = {
    "__init__": "",
    "constant": "BASE = 1",
    "derived": "from survbag import constant\nSTEP = 10 * constant.BASE",
    "callee": "from survbag.compiled import inner_kernel\n"
    "from survbag.derived import (\n STEP,\n)\n@inner_kernel\ndef inner(x):\n return x + STEP",
    "caller": "from survbag.compiled import kernel\nfrom survbag.callee import inner\n"
    "@kernel\ndef outer(x):\n return inner(x)",
}


def run(code, folder, **variables):
    usual = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
    home = {"HOME": str(folder / "home"), "XDG_CACHE_HOME": str(folder / "home" / "cache")}
    options = {"env": usual | home | variables, "capture_output": True, "text": True}
    result = subprocess.run([sys.executable, "-B", "-c", code], cwd=folder, **options)
    assert result.returncode == 0, result.stderr
    return result


@pytest.fixture
def tiny(tmp_path):
    package = tmp_path / "survbag"
    package.mkdir()
    for name in ("compiled.py", "kernel_cache.py"):
        shutil.copy(PACKAGE / name, package)
    for name, text in TINY.items():
        (package / f"{name}.py").write_text(text)
    return package


def call(package, **variables):
    """Give the kernel's result, and whether it was compiled."""
    result = run("from survbag.caller import outer; print(outer(3))", package.parent, **variables)
    return int(result.stdout), "compiling" in result.stderr


def test_a_changed_callee_or_constant_is_compiled_anew(tiny):
    assert [call(tiny), call(tiny)] == [(13, True), (13, False)]
    (tiny / "callee.py").write_text(TINY["callee"].replace("+", "*"))
    assert call(tiny) == (30, True)
    (tiny / "constant.py").write_text("BASE = 2")
    assert call(tiny) == (60, True)
    assert len(list(tiny.rglob("*.nbc"))) == 1


def test_a_read_only_package_is_cached_in_the_users_folder(tiny):
    # A file in a folder's place stops even root from writing there.
    (tiny / "__pycache__").touch()
    assert [call(tiny), call(tiny)] == [(13, True), (13, False)]


def test_numbas_settings_are_obeyed(tiny, tmp_path):
    assert call(tiny, NUMBA_DISABLE_JIT="1") == (13, False)
    assert call(tiny, NUMBA_CACHE_DIR=str(tmp_path / "chosen")) == (13, True)
    assert list(tmp_path.rglob("*.nbc")) == list((tmp_path / "chosen").rglob("*.nbc")) != []


def test_the_package_works_with_no_writable_cache(tmp_path):
    ignore = shutil.ignore_patterns("__pycache__")
    for init in list(shutil.copytree(PACKAGE, tmp_path / "survbag", ignore=ignore).rglob("*.py")):
        init.with_name("__pycache__").touch()
    (tmp_path / "home").touch()
    result = run(CODE, tmp_path)
    assert result.stdout == "1.0\n"
    assert "NUMBA_CACHE_DIR" in result.stderr


def test_other_peoples_kernels_keep_their_cache(tiny, tmp_path):
    (tmp_path / "own.py").write_text("import numba\n@numba.njit(cache=True)\ndef f(): pass")
    result = run("import survbag.caller, own; print(own.f.stats.cache_path)", tmp_path)
    assert Path(result.stdout.strip()) == tmp_path / "__pycache__"


def test_compiling_leaves_numba_and_the_collector_as_they_were(tiny):
    code = "import gc, numba; from survbag.caller import outer; outer(3)\n"
    code += "print(gc.isenabled(), int(numba.config.OPT))"
    assert run(code, tiny.parent).stdout.split() == ["True", "3"]


def test_importing_loads_only_what_every_fit_needs():
    slow = "matplotlib", "lark", "sklearn.metrics", "sklearn.model_selection", "sklearn.pipeline"
    code = f"import gc, sys, survbag; print(gc.isenabled(), *sys.modules.keys() & {slow})"
    assert run(code, PACKAGE.parent).stdout.split() == ["True"]


def test_a_users_frozen_objects_and_paused_collector_stay_so():
    gc.disable(), gc.freeze()
    try:
        with long_lived():
            pass
        assert gc.get_freeze_count() > 1000
        assert not gc.isenabled()
    finally:
        gc.unfreeze(), gc.enable()


def test_every_import_is_followed():
    for path in PACKAGE.rglob("*.py"):
        followed = sources(path)
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            names = [alias.name for alias in getattr(node, "names", []) if hasattr(alias, "name")]
            if isinstance(node, ast.ImportFrom):
                assert node.level == 0, f"{path} has a relative import"
                names = [node.module, *(f"{node.module}.{name}" for name in names)]
            for name in names:
                parent = sys.modules.get(name.rpartition(".")[0])
                is_module = name.startswith("survbag.") and hasattr(parent, "__path__")
                if is_module and (spec := importlib.util.find_spec(name)):
                    assert Path(spec.origin) in followed
