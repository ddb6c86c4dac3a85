"""The `cmtc` command."""
