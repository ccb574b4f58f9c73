"""`tfrace` and `python -m tfrace`."""

from tfrace.cli import main

if __name__ == "__main__":
    main()
