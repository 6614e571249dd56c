"""Installs the build, moves the installed tree, and uses it as another project would."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
BUILD = Path(os.environ.get("FOXGRID_BUILD", ROOT / "build")).resolve()


def output_of(*words, **options):
    done = subprocess.run(
        [str(word) for word in words], capture_output=True, text=True, check=False, **options
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def on_ranks(ranks, program):
    return output_of("timeout", 100, ROOT / "tests/one-host.sh", "mpirun", "-n", ranks, program)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("install")
    output_of("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


@pytest.fixture(scope="module")
def libraries(prefix):
    return next(prefix.rglob("libfoxgrid.so")).parent


@pytest.fixture(scope="module")
def examples(prefix):
    source = prefix / "share/doc/foxgrid/docs/examples"
    flags = [f"-DCMAKE_{language}_FLAGS=-Wall -Wextra -Werror" for language in ("C", "CXX")]
    output_of("cmake", "-S", source, "-B", prefix / "b", f"-DCMAKE_PREFIX_PATH={prefix}", *flags)
    output_of("cmake", "--build", prefix / "b", "--parallel", 2)
    return prefix / "b"


def test_the_beam_bends_as_theory_says_on_any_ranks(examples):
    text = on_ranks(1, examples / "beam")
    tip, theory, iterations = map(float, re.findall(r"\d[\d.]*", text))
    assert tip == pytest.approx(theory, rel=0.005)
    assert iterations < 40
    assert on_ranks(3, examples / "beam") == text


def test_the_rod_warms_alike_on_any_ranks(examples):
    text = on_ranks(1, examples / "heat")
    assert 0.5 < float(text.split()[2]) < 2  # it lags behind the heated end
    assert on_ranks(3, examples / "heat") == text


def test_the_product_is_right(examples):
    assert on_ranks(6, examples / "multiply") == "multiplied on a 2x3 grid\n"


def test_the_scan_gives_the_annuity(examples):
    growth = 1.004**360
    text = on_ranks(3, examples / "scan")
    assert float(text.split()[1]) == pytest.approx(2e5 * growth - 1000 * (growth - 1) / 0.004)
    assert on_ranks(1, examples / "scan") == text


@pytest.mark.parametrize("language", ["c", "fortran"])
def test_the_string_sags_by_one(examples, language):
    if language == "fortran" and not shutil.which("gfortran"):
        pytest.skip("there is no gfortran")
    assert on_ranks(3, examples / f"solve_{language}") == "sag 1.000000\n"


@pytest.mark.parametrize("compiler", ["mpicc", "mpifort"])
def test_pkg_config_is_enough(prefix, libraries, tmp_path, compiler):
    if compiler == "mpifort" and not shutil.which("gfortran"):
        pytest.skip("there is no gfortran")
    sources = {
        "mpicc": ["-std=c99", "-pedantic-errors", ROOT / "docs/examples/solve.c"],
        "mpifort": [
            prefix / "include/foxgrid/foxgrid.f90",
            ROOT / "tests/bindings/module_test.f90",
        ],
    }[compiler]
    flags = output_of("pkg-config", "--cflags", "--libs", libraries / "pkgconfig/foxgrid.pc")
    output_of(compiler, *sources, *flags.split(), cwd=tmp_path)
    assert on_ranks(1, tmp_path / "a.out") == {"mpicc": "sag 1.000000\n", "mpifort": ""}[compiler]


def test_fortran_keeps_a_solver(prefix, libraries, tmp_path):
    if not shutil.which("gfortran"):
        pytest.skip("there is no gfortran")
    sources = prefix / "include/foxgrid/foxgrid.f90", ROOT / "tests/bindings/reuse_test.f90"
    flags = output_of("pkg-config", "--libs", libraries / "pkgconfig/foxgrid.pc")
    output_of("mpifort", *sources, *flags.split(), cwd=tmp_path)
    assert on_ranks(1, tmp_path / "a.out") == ""


def test_the_petsc_plugin_finds_the_library_beside_it(libraries):
    if not (BUILD / "lib/libfoxgrid_petsc.so").exists():
        pytest.skip("the plug-in was not built")
    assert f"=> {libraries}/libfoxgrid.so" in output_of("ldd", libraries / "libfoxgrid_petsc.so")


def test_the_installed_scripts_run_the_installed_command(prefix, tmp_path):
    jobs = prefix / "share/foxgrid/jobs"
    (tmp_path / "srun").write_text('#!/bin/sh\nwhile [ "${1#-}" != "$1" ]; do shift; done\n"$@"\n')
    (tmp_path / "srun").chmod(0o755)
    job = {"SLURM_JOB_ID": "1", "SLURM_NTASKS": "1", "PATH": f"{tmp_path}:{os.environ['PATH']}"}
    launch = jobs / "slurm/launch.sh", "solve", "gen:poisson2d:4"
    assert "converged" in output_of(ROOT / "tests/one-host.sh", *launch, env=os.environ | job)

    study = "[cg]\ncommand = solve gen:poisson2d:8\nranks = 1\nrepeats = 1\n"
    (tmp_path / "a.ini").write_text(study)
    output_of(ROOT / "tests/one-host.sh", jobs / "scaling/scale.sh", "run", "a.ini", cwd=tmp_path)
    assert list((tmp_path / "a-results/cg").iterdir())


def test_the_modulefile_follows_the_tree_and_a_link(prefix, libraries, tmp_path):
    if not shutil.which("tclsh"):
        pytest.skip("there is no tclsh")
    (tmp_path / "link").symlink_to(next((prefix / "share/modulefiles/foxgrid").iterdir()))
    script = f"""
        proc unknown args {{ puts $args }}
        source [set ModulesCurrentModulefile {tmp_path}/link]
    """
    lines = output_of("tclsh", input=script).splitlines()
    assert f"prepend-path PATH {prefix}/bin" in lines
    assert f"prepend-path PKG_CONFIG_PATH {libraries}/pkgconfig" in lines
    assert f"setenv FOXGRID_JOBS {prefix}/share/foxgrid/jobs/slurm" in lines


def test_only_the_api_is_exported(prefix, libraries):
    lines = output_of("nm", "-DC", "--defined-only", "-j", libraries / "libfoxgrid.so").splitlines()
    assert [line for line in lines if "foxgrid" not in line] == []
    headers = "".join(path.read_text() for path in (prefix / "include").rglob("*.*"))
    inner = {m[1] for line in lines if (m := re.match(r"foxgrid::detail::.*?(\w+)\(", line))}
    assert [name for name in inner if f"{name}(" not in headers] == []
    declared = set(re.findall(r"(foxgrid_\w+)\(", (ROOT / "src/foxgrid/foxgrid.h").read_text()))
    assert {line for line in lines if line.startswith("foxgrid_")} == declared
    assert "libfoxgrid.so.0.2" in output_of("objdump", "-p", libraries / "libfoxgrid.so")


@pytest.mark.parametrize(
    ("line", "offers"),
    [
        ("s", "solve scan select"),
        ("solve K.mtx --prec", "--precond --precision"),
        ("solve K.mtx --precond b", "block-jacobi"),
        ("bench n", "network"),
        ("solve --rhs f", ""),
    ],
)
def test_bash_completes(prefix, line, offers):
    script = f"""
        . {prefix}/share/bash-completion/completions/foxgrid
        COMP_WORDS=(foxgrid {line}) && COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
        _foxgrid {prefix}/bin/foxgrid "${{COMP_WORDS[-1]}}" "${{COMP_WORDS[-2]}}"
        echo "${{COMPREPLY[*]}}"
    """
    assert output_of(ROOT / "tests/one-host.sh", "bash", "-c", script).strip() == offers
