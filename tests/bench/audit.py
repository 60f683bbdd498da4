#!/usr/bin/python3
"""Times `engine audit` of 1 GiB against sha256sum of the same files."""

from figures import duration, heading, ratio, row
from harness import ENGINE, Scratch, medians, scratch_folder

LEAST_SPEED_UP = 4
SHAPES = [(1024, True), (1, True), (1024, False), (1, False)]


def compare(scratch: Scratch, files: int, published: bool) -> None:
    command = (f"mkdir $data; openssl enc -aes-128-ctr -K 00 -iv 00 -in <(head -c 1G /dev/zero) 2>/dev/null"
               f" | split -b {1024 // files}M - $data/")
    publish = "data" if published else ""
    scratch.manifest("big", f"{{stage: generate, run: '{command}', outputs: [data], publish: [{publish}]}}")
    scratch.run(ENGINE, "run", "big.yaml")
    place = "results/big/latest/files/big/data" if published else ".engine/objects/*/*.d"
    paths = sorted(scratch.folder.glob(f"{place}/*"))
    label = f"{f'{files:,} files' if files > 1 else 'one file'} of the {'campaign' if published else 'work folder'}"
    audit, plain = medians(3, lambda: scratch.seconds(ENGINE, "audit", "big"),
                           lambda: scratch.seconds("sha256sum", *paths))
    row(label, duration(audit), duration(plain), ratio(plain / audit, least=LEAST_SPEED_UP))


def main() -> None:
    heading("1 GiB in", "`audit`", "`sha256sum`", "faster")
    for files, published in SHAPES:
        with scratch_folder() as scratch:
            compare(scratch, files, published)


if __name__ == "__main__":
    main()
