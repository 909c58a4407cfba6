"""``--report``: one self-contained HTML page about the events, and about how models did on them."""
