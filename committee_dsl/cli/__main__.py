"""`python -m committee_dsl.cli`, for when `cmtc` is not on the path."""

from committee_dsl.cli import main

if __name__ == "__main__":
    main(prog_name="cmtc")
