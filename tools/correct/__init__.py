"""The proof by sweep of `--math correct`. docs/testing.md gives the method."""
