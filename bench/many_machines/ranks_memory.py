"""Peak memory of a rank on the Netflix shape."""

from common.measure import THREADS, Comparison, Row, Settings
from common.problems import NETFLIX, scaled
from many_machines.jobs import on_loopback, run_fits

RANKS = 4
MOST_SHARE = 0.4


def run(settings: Settings) -> list[Row]:
    """Compare whole processes, input included. Every rank gathers all the users' factors, as by default."""
    shape = scaled(NETFLIX, settings.scale)
    (alone,) = run_fits(settings, on_loopback(1), shape, ["sgd"], [2], threads=THREADS)
    (spread,) = run_fits(settings, on_loopback(RANKS), shape, ["sgd"], [2])
    share = spread.peak_bytes / alone.peak_bytes
    return [
        Row(
            f"DSGD: the largest of {RANKS} ranks, over one process",
            f"{share:.1%}",
            Comparison(f"{spread.peak_bytes / 1e9:.2f} GB", f"{alone.peak_bytes / 1e9:.2f} GB"),
            f"at most {MOST_SHARE:.0%}",
            share <= MOST_SHARE,
        )
    ]
