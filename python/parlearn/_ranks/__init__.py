"""Loading MPI, and collective calls between the ranks of a communicator."""
