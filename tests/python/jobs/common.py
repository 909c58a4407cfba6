"""What the MPI jobs of test_many_ranks.py share."""

from parlearn._ranks.group import group_of


def gather(comm, value):
    """``comm.allgather``, but it sleeps while it waits, and so leaves the cores to the other ranks."""
    group = group_of(comm)
    with group.collective_scope("a test"):
        return group.allgather(value)
