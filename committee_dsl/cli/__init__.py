"""The `cmtc` command. A command imports what is heavy only when it runs, so that help is quick."""

from committee_dsl.cli.app import main

__all__ = ["main"]
