"""Compiles the optional kernels in src/tfrace/native. Without a C compiler the install goes on without them."""

import compileall
import runpy
import shutil
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from setuptools import Distribution, Extension
from setuptools.errors import BaseError, CCompilerError


class KernelsHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        folder = Path(self.root, "src", "tfrace", "native")
        if version == "editable":
            # pip does this for any other install. Where Python may not write bytecode, each start would compile anew.
            compileall.compile_dir(folder.parent, quiet=2)
        self._scratch = tempfile.TemporaryDirectory()
        try:
            built = _compile(folder, self._scratch.name)
        except (BaseError, CCompilerError, OSError) as error:
            self.app.display_warning(f"tfrace will run without its C kernels, which did not compile: {error}")
            return
        if version == "editable":
            # Writing over a library would crash a process that has it loaded.
            (folder / built.name).unlink(missing_ok=True)
            shutil.copy(built, folder)
        else:
            build_data["force_include"][str(built)] = f"tfrace/native/{built.name}"
            build_data.update(pure_python=False, infer_tag=True)

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._scratch.cleanup()


def _compile(folder: Path, scratch: str) -> Path:
    sources = runpy.run_path(str(folder / "sources.py"))
    files = [str(file) for file in sources["FILES"] if file.suffix == ".c"]
    extension = Extension("_kernels", files, define_macros=[("SOURCE_DIGEST", sources["digest"]())])
    command = Distribution({"ext_modules": [extension]}).get_command_obj("build_ext")
    command.build_lib = command.build_temp = scratch
    command.ensure_finalized()
    command.run()
    return Path(command.get_ext_fullpath(extension.name))
