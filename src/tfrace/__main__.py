"""`tfrace` and `python -m tfrace`."""

import sys


def main() -> None:
    if sys.argv[1:2] == ["convert"]:
        from tfrace.dataset.workers import start_early

        start_early(sys.argv[2:])
    from tfrace import cli

    cli.main()


if __name__ == "__main__":
    main()
