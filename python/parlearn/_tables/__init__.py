"""Tables of events: ids, the ``Interactions`` container, and reading and writing files."""
