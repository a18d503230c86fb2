"""A board's profile, and its build."""

import shutil
import tomllib
from dataclasses import dataclass, field
from pathlib import Path

from toolchain import ROOT, TARGET_DIR, Target, run

PROFILES = ROOT / "boards"
OUTPUT = TARGET_DIR / "boards"
NAMES = sorted(path.stem for path in PROFILES.glob("*.toml"))


@dataclass(frozen=True)
class Board:
    name: str
    features: list[str]
    cargo_profile: str
    target: Target
    budget: dict[str, float]
    link: list[str] = field(default_factory=list)
    package: str | None = None
    agent: dict[str, object] = field(default_factory=dict)

    @staticmethod
    def load(name: str) -> "Board":
        profile = tomllib.loads((PROFILES / f"{name}.toml").read_text())
        return Board(name=name, target=Target(**profile.pop("target")), **profile)

    @property
    def is_firmware(self) -> bool:
        """With no feature, lenswatch is the core alone and needs the firmware around it."""
        return not self.features

    @property
    def elf(self) -> Path:
        """What cargo links. It has symbols, so that instructions can be put down to functions."""
        name = "lenswatch-firmware" if self.is_firmware else "lenswatch"
        return TARGET_DIR / self.target.triple / self.cargo_profile / name

    @property
    def binary(self) -> Path:
        """What goes onto the board."""
        return OUTPUT / self.name / self.elf.name

    def build(self) -> None:
        if self.is_firmware:
            what = ["--manifest-path", str(PROFILES / "firmware" / "Cargo.toml")]
        else:
            what = ["--bin", "lenswatch", "--no-default-features", "--features", ",".join(self.features)]
        flags = ["-Cstrip=debuginfo", *(f"-Clink-arg=-Wl,{flag}" for flag in self.link)]
        self.target.cargo("rustc", [*what, "--profile", self.cargo_profile, "--", *flags])
        self.binary.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(self.elf, self.binary)
        if not self.is_firmware:
            run([(self.target.gcc or "gcc").removesuffix("gcc") + "strip", self.binary])

    def test_core(self) -> None:
        print(self.target.cargo("test", ["--lib", "--no-default-features", "--", "--quiet"]))
