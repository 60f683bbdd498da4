#!/usr/bin/python3
"""Times `engine audit` of 1 GiB against sha256sum of the same files."""

import tempfile

from harness import ENGINE, Scratch, medians

SHAPES = {"one file": 1, "1,024 files": 1024}


def compare(scratch: Scratch, label: str, files: int) -> None:
    command = (f"mkdir $data; openssl enc -aes-128-ctr -K 00 -iv 00 -in <(head -c 1G /dev/zero) 2>/dev/null"
               f" | split -b {1024 // files}M - $data/")
    scratch.manifest("big", f"{{stage: generate, run: '{command}', outputs: [data], publish: [data]}}")
    scratch.run(ENGINE, "run", "big.yaml")
    scratch.remove(".engine")
    paths = sorted((scratch.folder / "results/big/latest/files/big/data").iterdir())
    audit, plain = medians(3, lambda: scratch.seconds(ENGINE, "audit", "big"),
                           lambda: scratch.seconds("sha256sum", *paths))
    print(f"1 GiB in {label}: audit {audit:.2f} s, sha256sum {plain:.2f} s, {plain / audit:.1f}x faster")
    scratch.remove("results")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for label, files in SHAPES.items():
            compare(Scratch(folder), label, files)


if __name__ == "__main__":
    main()
