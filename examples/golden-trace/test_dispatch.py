"""`pytest` fails if the host's dispatch has changed. `AOCLSIM_ACCEPT=1 pytest` accepts it as it is now."""

import os
import subprocess
from pathlib import Path

HERE = Path(__file__).parent
AOCLSIM = os.environ.get("AOCLSIM", "aoclsim")
SAMPLES = Path(os.environ.get("SAMPLES", HERE / "../../sim-kernels"))


def test_matmul_is_dispatched_as_before(tmp_path: Path) -> None:
    host, trace = tmp_path / "host", tmp_path / "run.trace"
    subprocess.run(["cc", "-O2", "-o", host, SAMPLES / "host/demo.c", "-lOpenCL"], check=True)
    subprocess.run([AOCLSIM, "run", "--trace", trace, "--", host, "-n", "64", SAMPLES / "cl/matmul.cl"], check=True)

    golden = HERE / "golden/matmul.trace"
    diff = subprocess.run([AOCLSIM, "trace", "diff", golden, trace], capture_output=True, text=True, check=False)
    assert diff.returncode == 0, diff.stdout + diff.stderr
