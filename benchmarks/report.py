"""Prints timings as ratios to a baseline."""

from collections.abc import Mapping, Sequence
from statistics import median, quantiles


def report(
    title: str, seconds: Mapping[str, Sequence[float]], targets: Mapping[str, float]
) -> None:
    """The first entry of `seconds` is the baseline."""
    baseline = median(next(iter(seconds.values())))
    print(f"\n{title}\n{'':44}{'median':>10}{'quartiles':>16}{'ratio':>8}  target")
    for name, samples in seconds.items():
        quartiles = quantiles(samples, method="inclusive") if len(samples) > 1 else [*samples] * 3
        low, middle, high = (1000 * each for each in quartiles)
        ratio, verdict = median(samples) / baseline, ""
        if target := targets.get(name):
            verdict = f"{target:.3g} {'met' if ratio <= target else 'MISSED'}"
        print(f"{name:44}{middle:7.0f} ms{f'{low:.0f} to {high:.0f}':>16}{ratio:8.2f}  {verdict}")
