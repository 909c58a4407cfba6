"""Train one model on several ranks: mpiexec -n 4 python -m mpi4py many_machines.py [ratings.csv]

Without a file, it trains on generated ratings.
"""

import sys

from mpi4py import MPI

from parlearn.datasets import make_ratings
from parlearn.recommend import MatrixFactorization, evaluate, read_interactions

comm = MPI.COMM_WORLD
if len(sys.argv) > 1:
    part = read_interactions(sys.argv[1], comm=comm)
else:
    part = make_ratings(2_000, 500, 200_000, random_state=0)[comm.rank :: comm.size]
train, test = part.split(test_size=0.2, random_state=0)
model = MatrixFactorization(solver="dsgd", random_state=0).fit(train, comm=comm, gather=False)
report = evaluate(model, test, comm=comm)
model.save("ratings.model")
model.write_recommendations(f"lists-{comm.rank}.csv", model.own_user_ids_)
if comm.rank == 0:
    print(report)
