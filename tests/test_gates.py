"""The accuracy that must be kept. The thresholds are in datasets/."""

from pathlib import Path

from floortrack.evaluation.gates import run_suite

DATASETS = Path(__file__).parents[1] / "datasets"


def failures(outcomes):
    lines = [f"{o.name}: {o.error or o.skipped}" for o in outcomes if o.error or o.skipped]
    lines += [f"{o.name}: {check}" for o in outcomes for check in o.checks if not check.passed]
    return "\n".join(lines)


def test_simulated_scenes():
    failed = failures(run_suite(DATASETS / "gates.yaml", jobs=1))
    assert not failed, failed


def test_real_recordings(shared):
    failed = failures(run_suite(DATASETS / "gates-real.yaml", shared / "recordings", jobs=1))
    assert not failed, failed
