"""What the families share: the method, the peers, the data sets and the writing of tables."""
