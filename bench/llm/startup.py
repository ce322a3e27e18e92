"""Times tenweld-llm from its start to its first token, cold and from the disk cache, and reads its memory."""

import argparse
import os
import re
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

PROGRAM = Path(__file__).parents[2] / "build/bin/tenweld-llm"
PROMPT = "The history of weaving begins"


def first_token(options: list[str], cache: str) -> tuple[float, float]:
    """The seconds that it takes, and the private megabytes just after."""
    command = [str(PROGRAM), *options, "-i", PROMPT, "-t", "0", "-n", "0"]
    start = time.perf_counter()
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, env=os.environ | {"TENWELD_CACHE_DIR": cache}
    ) as process:
        assert process.stdout is not None
        if len(process.stdout.read(len(PROMPT) + 1)) <= len(PROMPT):
            raise SystemExit("it wrote no token")
        seconds = time.perf_counter() - start
        process.stdout.read(100)
        status = Path(f"/proc/{process.pid}/status").read_text()
        process.kill()
    return seconds, int(re.findall(r"RssAnon:\s*(\d+)", status)[0]) * 1024 / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("options", nargs=argparse.REMAINDER, help="the model, and any options for it")
    options = parser.parse_args().options
    runs = []
    for _ in range(3):
        with tempfile.TemporaryDirectory() as cache:
            runs.append((first_token(options, cache), first_token(options, cache)))
    for name, results in zip(["cold", "from the disk cache"], zip(*runs, strict=True), strict=True):
        seconds, megabytes = map(statistics.median, zip(*results, strict=True))
        print(f"{name}: first token in {seconds:.2f} s, {megabytes:.0f} MB of private memory")


if __name__ == "__main__":
    main()
