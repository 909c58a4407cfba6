"""Two ranks, of which one runs at half speed."""

from common.measure import Row, Settings
from many_machines.curves import idle_rows, plot, trace
from many_machines.jobs import on_loopback


def run(settings: Settings) -> list[Row]:
    """Have the executable take half of rank 1's time."""
    fits = trace(settings, on_loopback(2), slow_rank=1)
    if settings.publishes:
        plot(fits, "One rank at half speed", "slow-rank.png")
    return idle_rows(fits)
