"""Train one model on several ranks: mpiexec -n 4 python -m mpi4py many_machines.py ratings.csv"""

import sys

from mpi4py import MPI

from parlearn.recommend import MatrixFactorization, evaluate, read_interactions

comm = MPI.COMM_WORLD
train, test = read_interactions(sys.argv[1], comm=comm).split(test_size=0.2, random_state=0)
model = MatrixFactorization(solver="dsgd", random_state=0).fit(train, comm=comm, gather=False)
report = evaluate(model, test, comm=comm)
model.save("ratings.model")
model.write_recommendations(f"lists-{comm.rank}.csv", model.own_user_ids_)
if comm.rank == 0:
    print(report)
