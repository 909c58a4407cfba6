"""Two ranks that talk over TCP, through a link of limited rate."""

from common.measure import Row, Settings
from many_machines.curves import idle_rows, plot, trace
from many_machines.hosts import MEGABITS, two_hosts


def run(settings: Settings) -> list[Row]:
    """Check from the link's own counters that the ranks found no other way to each other."""
    with two_hosts() as hosts:
        fits = trace(settings, hosts.launcher)
        carried = hosts.bytes_carried()
    sent = 2 * sum(fit.bytes_sent for fit in fits)
    if carried < sent:
        raise RuntimeError(f"The ranks sent {sent:.0f} bytes, but only {carried} crossed the link.")
    rate = f"{MEGABITS} Mbit/s" if hosts.limited else "no rate limit"
    if settings.publishes:
        plot(fits, f"Two hosts, {rate}", "two-hosts.png")
    limit = f"limited to {rate} each way" if hosts.limited else f"{rate}, since `tc` could not set one"
    detail = f"the fits count {sent / 1e9:.2f} GB sent; {limit}"
    return [*idle_rows(fits), Row("Carried by the link, in all", f"{carried / 1e9:.2f} GB", detail)]
