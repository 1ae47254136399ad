"""The entry point in a checkout. Once installed, the same command is `rel`."""

from rel.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
