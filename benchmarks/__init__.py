"""Speed, as ratios to things measured in the same run. Run `python -m benchmarks`."""

import os

# As in the `floortrack` command, and for what it is compared with too.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
