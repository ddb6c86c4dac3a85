"""The `cmtc` command. Each command's module imports only click until it runs, so that help is quick."""

from committee_dsl.cli.app import main

__all__ = ["main"]
