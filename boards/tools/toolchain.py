"""Runs cargo for another CPU, with a rustup target if one is installed and from source if not."""

import os
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TARGET_DIR = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")).resolve()
CACHE = TARGET_DIR / "boards" / "cache"

Command = Sequence[str | Path]


def run(command: Command, env: dict[str, str] | None = None, cwd: Path = ROOT) -> str:
    """Runs a command that must succeed, and returns what it printed."""
    env = {**os.environ, **(env or {})}
    return subprocess.run(command, env=env, cwd=cwd, check=True, stdout=subprocess.PIPE, text=True).stdout


@dataclass(frozen=True)
class Target:
    """The `[target]` table of a board's profile."""

    triple: str
    rustflags: Sequence[str] = ()
    gcc: str | None = None
    debian: str | None = None
    emulator: Sequence[str] = ()

    def cargo(self, action: str, arguments: Command, env: dict[str, str] | None = None) -> str:
        """Runs `cargo ACTION` for this target."""
        command = ["cargo", action, "--locked", "--target", self.triple, "--target-dir", str(TARGET_DIR)]
        env, flags = dict(env or {}), list(self.rustflags)
        name = self.triple.replace("-", "_")
        prefix = f"CARGO_TARGET_{name.upper()}"
        if self.gcc:
            # ring's C code sees glibc's headers, whose fortified calls musl does not have.
            env |= {f"{prefix}_LINKER": self.gcc, f"CC_{name}": self.gcc, f"CFLAGS_{name}": "-U_FORTIFY_SOURCE"}
        if self.emulator:
            env[f"{prefix}_RUNNER"] = " ".join(self.emulator)
        if not Path(run(["rustc", "--print", "target-libdir", "--target", self.triple]).strip()).exists():
            env |= {"RUSTC_BOOTSTRAP": "1", "__CARGO_TESTS_ONLY_SRC_ROOT": str(rust_source())}
            command.append("-Zbuild-std=std,panic_abort" if self.gcc else "-Zbuild-std=core")
            if self.gcc and self.debian:
                libraries = musl_libraries(self.gcc, self.debian)
                flags += ["-Clink-self-contained=no", f"-Lnative={libraries}"]
                flags += [f"-Clink-arg=-B{libraries}", "-Clink-arg=-lgcc"]
        # The figures must not depend on the caller's own flags, cargo settings or folders.
        registry = Path(os.environ.get("CARGO_HOME", Path.home() / ".cargo")) / "registry" / "src"
        flags += [f"--remap-path-prefix={folder}=" for folder in (*sorted(registry.glob("*")), CACHE)]
        env |= {"CARGO_ENCODED_RUSTFLAGS": "\x1f".join(flags), "CARGO_INCREMENTAL": "0"}
        return run([*command, *arguments], env)


def rust_source() -> Path:
    """The standard library's source: rustup's component, or else conda-forge's package of it."""
    library = Path("lib/rustlib/src/rust/library")
    installed = Path(run(["rustc", "--print", "sysroot"]).strip()) / library
    if installed.exists():
        return installed
    version = run(["rustc", "--version"]).split()[1]
    prefix = CACHE / f"rust-src-{version}"
    if not (prefix / library).exists():
        if not shutil.which("micromamba"):
            raise SystemExit("error: this board's Rust target is missing; add it with `rustup target add`")
        run(["micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge", f"rust-src={version}"])
    return prefix / library


def musl_libraries(gcc: str, architecture: str) -> Path:
    """What a rustup target brings for static linking, gathered from Debian's packages."""
    libraries = CACHE / f"musl-{architecture}"
    if libraries.exists():
        return libraries
    work = CACHE / f"apt-{architecture}"
    shutil.rmtree(work, ignore_errors=True)
    for folder in ("lists/partial", "gathered"):
        (work / folder).mkdir(parents=True)
    # Private lists leave the system's own package database as it is.
    options = [f"Dir::State::Lists={work}/lists", f"Dir::Cache={work}", "Dir::State::Status=/dev/null"]
    options += [f"APT::Architecture={architecture}", f"APT::Architectures={architecture}"]
    apt = ["apt-get", "-qq", *(f"-o{option}" for option in options)]
    run([*apt, "update"])
    run([*apt, "download", "musl-dev", "libunwind-14-dev"], cwd=work)
    for package in work.glob("*.deb"):
        run(["dpkg", "-x", package, work / "root"])
    for file in [*work.glob("root/usr/lib/*-musl*/*.[ao]"), work / "root/usr/lib/llvm-14/lib/libunwind.a"]:
        shutil.copy(file, work / "gathered")
    run([gcc, "-c", "-U_FORTIFY_SOURCE", Path(__file__).with_name("unwind_shim.c"), "-o", work / "shim.o"])
    run([gcc.removesuffix("gcc") + "ar", "rs", work / "gathered" / "libunwind.a", work / "shim.o"])
    for source, name in (("crtbeginT.o", "crtbegin.o"), ("crtend.o", "crtend.o")):
        shutil.copy(run([gcc, f"-print-file-name={source}"]).strip(), work / "gathered" / name)
    (work / "gathered").rename(libraries)
    shutil.rmtree(work)
    return libraries
