import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from twins import needs_kernels

import tfrace
from tfrace import native

ROOT = Path(__file__).parents[2]
ASK = "from tfrace import native; print(native.ENABLED)"
DIGEST = """
import hashlib, sys, tfrace
from tfrace.tables import rows_of
for folder in sys.argv[1:]:
    tables = tfrace.load(folder)._tables
    for table in (*tables.small().values(), *tables.entries()):
        print(hashlib.sha256(repr(rows_of(table)).encode()).hexdigest())
"""


def python(*arguments, **environment):
    command = [sys.executable, *arguments]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, check=True).stdout


@pytest.mark.skipif(os.environ.get("TFRACE_REQUIRE_TOOLS") != "1", reason="a C compiler is optional")
def test_the_install_built_the_kernels():
    assert native.ENABLED


@needs_kernels
def test_the_kernels_can_be_turned_off_and_the_version_then_says_so():
    assert "kernels" not in python("-m", "tfrace", "--version")
    assert "without its C kernels" in python("-m", "tfrace", "--version", TFRACE_NO_KERNELS="1")


@needs_kernels
def test_kernels_built_from_other_sources_are_not_used(tmp_path):
    shutil.copytree(Path(tfrace.__file__).parent, tmp_path / "tfrace")
    assert python("-c", ASK, PYTHONPATH=str(tmp_path)) == "True\n"
    with (tmp_path / "tfrace" / "native" / "heads.c").open("a") as source:
        source.write("\n")
    assert python("-c", ASK, PYTHONPATH=str(tmp_path)) == "False\n"


@pytest.mark.skipif(os.name == "nt", reason="Windows does not choose its compiler by CC")
def test_with_no_compiler_the_wheel_is_pure_python(tmp_path):
    python("-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, ROOT, CC="no-such-compiler")
    (wheel,) = tmp_path.glob("*-py3-none-any.whl")
    with zipfile.ZipFile(wheel) as content:
        assert [name for name in content.namelist() if name.endswith((".so", ".pyd"))] == []
        content.extractall(tmp_path / "site")
    verdict = f"{ASK}; import tfrace; print(tfrace.example().verdict)"
    assert python("-c", verdict, PYTHONPATH=str(tmp_path / "site")) == "False\nrace\n"


@needs_kernels
def test_every_bundled_incident_gives_the_same_tables_without_the_kernels():
    folders = sorted(path for path in (ROOT / "data").iterdir() if path.is_dir())
    with_them = python("-c", DIGEST, *folders, PYTHONHASHSEED="0")
    assert len(with_them.split()) > 10 * len(folders)
    assert python("-c", DIGEST, *folders, PYTHONHASHSEED="0", TFRACE_NO_KERNELS="1") == with_them
