import os
import shutil
import subprocess
import sys
from pathlib import Path

import survbag as sb

CODE = "import survbag as sb; print(sb.metrics.concordance(sb.Surv([1, 2], [1, 1]), [2, 1]))"


def test_a_read_only_package_compiles_once_and_says_so(tmp_path):
    package = shutil.copytree(
        Path(sb.__file__).parent, tmp_path / "survbag", ignore=shutil.ignore_patterns("__pycache__")
    )
    # A file in the cache folder's place stops even root from writing there.
    for init in list(package.rglob("__init__.py")):
        init.with_name("__pycache__").touch()
    variables = os.environ | {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path / "cache")}
    del variables["NUMBA_CACHE_DIR"]
    options = {"cwd": tmp_path, "env": variables, "capture_output": True, "text": True}
    first, second = (subprocess.run([sys.executable, "-c", CODE], **options) for _ in range(2))
    assert first.stdout == second.stdout == "1.0\n"
    assert "compiling" in first.stderr
    assert second.stderr == ""
