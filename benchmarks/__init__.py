"""Benchmarks, for Linux with two cores or more. Run `compare` or `interfaces` with `python -m`."""
