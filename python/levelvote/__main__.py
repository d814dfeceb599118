"""`python -m levelvote` is the `levelvote` command."""

from levelvote._cli import main

if __name__ == "__main__":
    main()
