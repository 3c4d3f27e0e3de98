"""Build dist/sevgui: a directory that runs without Python, a network or write access to itself."""

import os
import subprocess
import tempfile
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def run_smoke_test(executable: Path) -> None:
    """Run each kind of work with `executable`: a missing or conflicting library only fails at run time."""
    example_path = ROOT / "resources" / "voltage_security.csv"
    with tempfile.TemporaryDirectory() as directory:
        for argv in (
            ["train", str(example_path), "--severity", "Severity: line 6-7 [MW]", "-o", "trial.sevgui"],
            ["export", "trial.sevgui", "-o", "trial.pdf"],
            ["limits", "trial.sevgui", "--attribute", "Regional load [MW]", "-o", "guide.pdf"],
            ["simulate", "example", "--states", "20", "--outage", "3-6", "--workers", "2", "-o", "trial.csv"],
        ):
            subprocess.run([executable, *argv], cwd=directory, check=True, stdout=subprocess.DEVNULL)


def main() -> None:
    # Use a fresh virtual environment, so that the bundle contains only sevgui's dependencies.
    environment = ROOT / "build" / "bundle-environment"
    venv.create(environment, with_pip=True, clear=True)
    python = environment / ("Scripts" if os.name == "nt" else "bin") / "python"
    subprocess.run([python, "-m", "pip", "install", "-q", f"{ROOT}[bundle]"], check=True)
    path_options = ["--distpath", ROOT / "dist", "--workpath", ROOT / "build" / "bundle-work"]
    subprocess.run(
        [python, "-m", "PyInstaller", "--noconfirm", "--log-level", "WARN", *path_options, "sevgui.spec"],
        cwd=ROOT / "bundle",
        check=True,
    )
    subprocess.run(
        [python, ROOT / "bundle" / "notices.py", ROOT / "dist" / "sevgui" / "LICENSES.txt"], check=True
    )
    run_smoke_test(ROOT / "dist" / "sevgui" / "sevgui")
    print(f"Built {ROOT / 'dist' / 'sevgui'}")


if __name__ == "__main__":
    main()
