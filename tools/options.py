"""What the tools' command lines share."""

import argparse


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"'{text}' is not a positive whole number")
    return int(text)


def add_small(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--small", action="store_true", help="try it quickly on small inputs, and write no page"
    )
