"""How the time and the memory of a default `AutoRecommender` grow from 5M to 50M events."""

import re
import subprocess

from common.measure import THREADS, Comparison, Row, Settings, SkipError

N_ITEMS = 400_000
SIZES = (5_000_000, 50_000_000)
LONGEST_HISTORY = 500_000
MOST_GROWTH = 13
MOST_GB = 12
MOST_HARM = 1.5


def run(settings: Settings) -> list[Row]:
    """Fit once at each size in a process of its own, and once more with one very active user."""
    (small_time, small_peak), (large_time, large_peak) = (_fit(settings, size, 0) for size in SIZES)
    heavy_time, _ = _fit(settings, SIZES[0], LONGEST_HISTORY)
    ratios = (
        ("Time, 50M events over 5M", large_time, small_time, "s", MOST_GROWTH),
        ("Peak memory, 50M events over 5M", large_peak, small_peak, "GB", MOST_GROWTH),
        ("Time with a user of 500,000 events over time without", heavy_time, small_time, "s", MOST_HARM),
    )
    rows = [
        Row(
            work,
            f"{top / bottom:.1f}x",
            Comparison(f"{top:.1f} {unit}", f"{bottom:.1f} {unit}"),
            f"at most {most}x",
            top / bottom <= most,
        )
        for work, top, bottom, unit, most in ratios
    ]
    peak = f"{large_peak:.1f} GB"
    detail = "the caller's log included"
    return [*rows, Row("Peak memory at 50M events", peak, detail, f"under {MOST_GB}", large_peak < MOST_GB)]


def _fit(settings: Settings, n_events: int, longest: int) -> tuple[float, float]:
    """Give the seconds of one fit, and the process's peak in GB."""
    program = settings.build / "bench" / "parlearn_bench_auto_recommender"
    if not program.exists():
        raise SkipError(f"{program} is not built; pass --build DIR.")
    sizes = {"--events": n_events, "--users": n_events // 25, "--items": N_ITEMS, "--longest": longest}
    flags = [str(word) for flag, size in sizes.items() for word in (flag, round(size * settings.scale))]
    command = [str(program), *flags, "--threads", str(THREADS), "--rounds", "1"]
    report = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    ((seconds, peak),) = re.findall(r"median (\S+) s, peak (\S+) GB", report)
    return float(seconds), float(peak)
