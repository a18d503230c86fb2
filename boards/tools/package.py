"""Packs a board's binary into a .deb, with the files in boards/package."""

import gzip
import json
import tomllib
from pathlib import Path
from string import Template

from board import PROFILES, Board
from recording import HOST
from toolchain import ROOT, run

SOURCES = PROFILES / "package"
CONFIG = "etc/lenswatch/camera.toml"
UNIT = "lib/systemd/system/lenswatch@.service"
COMPLETIONS = {
    "lenswatch.bash": "usr/share/bash-completion/completions/lenswatch",
    "_lenswatch": "usr/share/zsh/vendor-completions/_lenswatch",
    "lenswatch.fish": "usr/share/fish/vendor_completions.d/lenswatch.fish",
}


def build(board: Board, folder: Path) -> Path:
    files = contents(board, folder)
    version = tomllib.loads((ROOT / "Cargo.toml").read_text())["package"]["version"]
    kibibytes = sum(map(len, files.values())) // 1024
    fields = {"package": board.package, "version": version, "architecture": board.target.debian, "size": kibibytes}
    files["DEBIAN/control"] = Template((SOURCES / "control").read_text()).substitute(fields).encode()
    files["DEBIAN/conffiles"] = f"/{CONFIG}\n".encode()
    scripts = {f"DEBIAN/{name}": (SOURCES / name).read_bytes() for name in ("postinst", "prerm", "postrm")}
    root = folder / "root"
    for name, content in (files | scripts).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)
    run(["chmod", "-R", "u=rwX,go=rX", root])
    run(["chmod", "a+x", "usr/bin/lenswatch", *scripts], cwd=root)
    deb = board.binary.with_name(f"{board.package}_{version}_{board.target.debian}.deb")
    run(["dpkg-deb", "--root-owner-group", "-Zxz", "--build", root, deb])
    return deb


def contents(board: Board, folder: Path) -> dict[str, bytes]:
    defaults = "\n".join(f"{key} = {json.dumps(value)}" for key, value in board.agent.items())
    files = {
        "usr/bin/lenswatch": board.binary.read_bytes(),
        UNIT: (SOURCES / "lenswatch@.service").read_bytes(),
        CONFIG: Template((SOURCES / "camera.toml").read_text()).substitute(defaults=defaults).encode(),
        f"usr/share/doc/{board.package}/copyright": (ROOT / "LICENSE-MIT").read_bytes(),
    }
    # A slim binary cannot write its own manual, so this machine's does, less what the board lacks.
    lacking = commands(run([HOST, "--help"])) - commands(run([*board.target.emulator, board.binary, "--help"]))
    manual = folder / "manual"
    run([HOST, "manual", manual, *(f"--without={name}" for name in lacking)])
    files |= {
        f"usr/share/man/man1/{page.name}.gz": gzip.compress(page.read_bytes(), mtime=0) for page in manual.glob("*.1")
    }
    return files | {path: (manual / name).read_bytes() for name, path in COMPLETIONS.items()}


def commands(help_text: str) -> set[str]:
    listing = help_text.split("Commands:\n")[1].split("\n\n")[0]
    return {line.split()[0] for line in listing.splitlines()}


def verify(board: Board, deb: Path, folder: Path) -> None:
    """Unpacks it, has its binary read its configuration, and has systemd judge its unit."""
    root = folder / "unpacked"
    run(["dpkg-deb", "--extract", deb, root])
    run([*board.target.emulator, root / "usr/bin/lenswatch", "doctor", "--config-only", "--config", root / CONFIG])
    unit = folder / "lenswatch-unpacked.service"
    unit.write_text((root / UNIT).read_text().replace("/usr/bin/lenswatch", f"{root}/usr/bin/lenswatch"))
    run(["systemd-analyze", "verify", "--man=no", "--recursive-errors=no", unit])
    # Exposure runs from 0 to 100, and a service with no hardening has 96.
    run(["systemd-analyze", "security", "--offline=true", "--threshold=20", unit])
