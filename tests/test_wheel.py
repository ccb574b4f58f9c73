import os
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_the_wheel_works_in_a_new_environment_outside_the_checkout(tmp_path):
    def run(*command):
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout

    run(sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, ROOT)
    venv.create(tmp_path / "env")
    scripts = tmp_path / "env" / ("Scripts" if os.name == "nt" else "bin")
    python = scripts / ("python.exe" if os.name == "nt" else "python")
    run(sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", "--no-index", *tmp_path.glob("*.whl"))
    # The dependencies are borrowed, so that the test needs no network. Their folder's own .pth files are not run.
    packages = Path(run(python, "-c", "import sysconfig; print(sysconfig.get_path('purelib'))").strip())
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))

    said = run(python, "-c", "import tfrace; print(tfrace.example('cache-nodes-missing').verdict, tfrace.__file__)")
    assert said.split(maxsplit=1) == ["race", f"{packages / 'tfrace' / '__init__.py'}\n"]
    assert run(scripts / "tfrace", "--version") == run(sys.executable, "-m", "tfrace", "--version")
    folder = packages / "tfrace" / "data" / "cache-nodes-missing"
    assert run(scripts / "tfrace", "analyze", folder).startswith("RACE")
    run(scripts / "tfrace", "report", folder, "-o", "bug")
    assert (tmp_path / "bug" / "report.html").is_file()
