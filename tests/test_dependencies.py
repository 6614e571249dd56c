"""What cmake/install-dependencies.sh asks apt for, on a made-up Debian that has no package."""

import os
import subprocess
from pathlib import Path

import pytest

SCRIPT = Path(__file__).resolve().parents[1] / "cmake/install-dependencies.sh"
HEADERS = "metis.h fmt/core.h CLI/CLI.hpp nlohmann/json.hpp fast_float/fast_float.h zlib.h"


@pytest.fixture
def module(tmp_path):
    """A prefix with an MPI and all that is required. The compiler finds nothing by itself."""
    programs = dict.fromkeys(["c++", "make", "cmake", "pkg-config", "dpkg-query"], "exit 1")
    programs |= {"mpicxx": "", "mpirun": "", "sudo": '"$@"', "apt-get": f"echo $* >>{tmp_path}/apt"}
    files = {f"bin/{name}": f"#!/bin/sh\n{body}\n" for name, body in programs.items()}
    files |= {f"include/{name}": "" for name in HEADERS.split()}
    files |= {"lib64/pkgconfig/openblas.pc": "", "lib/pkgconfig/libhwy.pc": "", "apt": ""}
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
        (tmp_path / name).chmod(0o755)
    return tmp_path


def asked_of_apt(prefix):
    path = f"{prefix}/bin:{os.environ['PATH']}"
    subprocess.run([SCRIPT, "build"], env={"PATH": path, "CMAKE_PREFIX_PATH": prefix}, check=True)
    return [word for word in (prefix / "apt").read_text().split() if word.endswith("-dev")]


def test_what_a_module_provides_is_enough(module):
    assert asked_of_apt(module) == []


def test_apt_adds_what_is_required_but_no_hdf5_of_another_mpi(module):
    (module / "include/metis.h").unlink()
    assert asked_of_apt(module) == ["libmetis-dev"]
