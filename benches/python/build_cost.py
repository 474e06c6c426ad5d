"""Measures the `build` scenario: a clean debug build of an empty program with one library."""

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path


def measure_build(dependencies, lock_file):
    with tempfile.TemporaryDirectory() as directory:
        directory = Path(directory)
        (directory / "src").mkdir()
        (directory / "src/main.rs").write_text("fn main() {}\n")
        package = '[package]\nname = "host"\nedition = "2024"\n[workspace]\n'
        (directory / "Cargo.toml").write_text(f"{package}[dependencies]\n{dependencies}\n")
        shutil.copy(lock_file, directory)

        def run_cargo(*args):
            command = ["cargo", *args, "--quiet"]
            env = {**os.environ, "CARGO_TARGET_DIR": str(directory / "target")}
            return subprocess.run(
                command, cwd=directory, env=env, check=True, stdout=subprocess.PIPE
            )

        # Downloading is not measured.
        run_cargo("fetch")
        before = os.times()
        output = run_cargo("build", "--message-format=json").stdout
        after = os.times()

    messages = map(json.loads, output.splitlines())
    artifacts = [message for message in messages if message["reason"] == "compiler-artifact"]
    packages = {artifact["package_id"] for artifact in artifacts}
    print(f"{len(packages) - 1} crates")
    print(f"{sum(after[2:4]) - sum(before[2:4])} s")
