"""What the benchmarks on public data share: the option `--data`, and a table of scores."""

import argparse
import os

from tests.support import shared


def data_parser(description: str) -> argparse.ArgumentParser:
    made = argparse.ArgumentParser(description=description.partition("\n")[0])
    made.add_argument(
        "--data",
        metavar="FOLDER",
        type=_use_folder,
        help=f"as in docs/benchmark-data.md; by default ${shared.VARIABLE}, or ../shared/data",
    )
    return made


def print_scores(header: tuple[str, ...], results: dict[str, tuple]) -> None:
    print(f"| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for name, scores in results.items():
        print(f"| {name} | {' | '.join('' if x is None else f'{x:.3f}' for x in scores)} |")


def _use_folder(folder: str) -> str:
    """The readers of the data are the tests' own, and they take the folder from the environment."""
    os.environ[shared.VARIABLE] = folder
    return folder
