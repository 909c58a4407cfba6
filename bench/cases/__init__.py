"""A benchmark a module, each with its targets and a ``run(settings)`` that returns rows."""
