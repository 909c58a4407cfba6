"""The ``Interactions`` container: building it, splitting it and distributing it to ranks."""
