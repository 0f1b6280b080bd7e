"""Speed, as ratios to things measured in the same run. Run `python -m benchmarks`."""
