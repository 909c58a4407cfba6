"""The lowest 16 eigenvectors of a mesh's Laplacians, beside SciPy's ARPACK and LOBPCG with pyamg."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp
import scipy.sparse.linalg as sla

from common.measure import THREADS, Comparison, Row, Settings, Timing, alternate, ratio_row, timed
from common.peers import require
from parlearn.graph import read_edges
from parlearn.linalg import eigsh

K = 16
RESIDUAL = 1e-5
NCVS = (40, 60, 90)
LEAST_SPEED_OVER_ARPACK = 3
LEAST_SPEED_OVER_LOBPCG = 1


def mesh(settings: Settings) -> Any:
    """Read mdual's adjacency matrix. At another scale, make a box of about as many cells as that says."""
    if settings.scale != 1:
        side = max(8, round((258_569 * settings.scale) ** (1 / 3)))
        x, y, z = (sp.eye_array(n, k=1) + sp.eye_array(n, k=-1) for n in (side - 1, side, side + 1))
        return sp.csr_array(sp.kronsum(sp.kronsum(x, y), z))
    return read_edges(settings.find("metis-mdual/mdual.graph.xz")).adjacency


def ours(laplacian: Any, norm: float) -> Any:
    """Ask for the residual as a share of the norm."""
    return eigsh(laplacian, K, which="SA", tol=RESIDUAL / norm, n_jobs=THREADS)[1]


def arpack(flipped: Any, shift: float, ncv: int) -> Any:
    """Find the largest of ``shift - L``. ARPACK's tolerance is relative to the values, about ``shift``."""
    start = np.random.default_rng(0).standard_normal(flipped.shape[0])
    return sla.eigsh(flipped, K, which="LA", ncv=ncv, tol=RESIDUAL / shift, v0=start)[1]


def lobpcg(laplacian: Any, null: Any) -> Any:
    """Precondition with smoothed aggregation, which is told the null vector. That also joins the start."""
    size = laplacian.shape[0]
    definite = sp.csr_matrix(laplacian + 1e-5 * sp.eye_array(size))
    multigrid = require("pyamg").smoothed_aggregation_solver(definite, B=null[:, None])
    start = np.column_stack([null, np.random.default_rng(0).standard_normal((size, K - 1))])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # the table gives the residual that it reached
        found = sla.lobpcg(
            laplacian, start, M=multigrid.aspreconditioner(), tol=RESIDUAL, maxiter=500, largest=False
        )
    return found[1]


def compare(name: str, laplacian: Any, null: Any, settings: Settings) -> list[Row]:
    """Choose ARPACK's ``ncv``, time the three, and measure their vectors alike."""
    shift = float(laplacian.diagonal().max())  # and the norm is at most twice this
    flipped = sp.csr_array(shift * sp.eye_array(laplacian.shape[0]) - laplacian)
    flipped.eliminate_zeros()
    ncv = min(NCVS, key=lambda size: timed(partial(arpack, flipped, shift, size)).median)
    contenders: dict[str, Callable[[], object]] = {
        "ours": partial(ours, laplacian, 2 * shift),
        "ARPACK": partial(arpack, flipped, shift, ncv),
        "LOBPCG": partial(lobpcg, laplacian, null),
    }
    own, plain, multigrid = alternate(contenders, settings.rounds).values()

    def quality(timing: Timing) -> tuple[float, float]:
        images = laplacian @ timing.result
        values = (timing.result * images).sum(axis=0)
        return np.linalg.norm(images - timing.result * values, axis=0).max(), values.max()

    def describe(timing: Timing) -> str:
        return "residual {:.1e}, last value {:.6f}".format(*quality(timing))

    residual, last = quality(own)
    # Ritz values lie above the eigenvalues, so a peer's lower one would show that ours had missed some.
    is_lowest = last <= min(quality(plain)[1], quality(multigrid)[1]) + RESIDUAL
    return [
        Row(
            f"{name}: largest residual",
            f"{residual:.1e}",
            Comparison(note=describe(own)),
            f"at most {RESIDUAL:g}, with no value missed",
            residual <= RESIDUAL and is_lowest,
        ),
        ratio_row(
            f"{name}: speed over ARPACK's",
            plain,
            own,
            Comparison(own, plain, f"the peer's {describe(plain)}; `ncv={ncv}`"),
            least=LEAST_SPEED_OVER_ARPACK,
        ),
        ratio_row(
            f"{name}: speed over LOBPCG's",
            multigrid,
            own,
            Comparison(own, multigrid, f"the peer's {describe(multigrid)}"),
            least=LEAST_SPEED_OVER_LOBPCG,
        ),
    ]


def run(settings: Settings) -> list[Row]:
    """Measure the normalised Laplacian, and then the plain one."""
    require("pyamg")
    adjacency = mesh(settings)
    degrees = adjacency.sum(axis=1)
    scaling = sp.diags_array(degrees**-0.5)
    plain = sp.csr_array(sp.diags_array(degrees) - adjacency)
    normalized = sp.csr_array(sp.eye_array(len(degrees)) - scaling @ adjacency @ scaling)
    with require("threadpoolctl").threadpool_limits(THREADS):
        return [
            *compare("Normalised", normalized, np.sqrt(degrees), settings),
            *compare("Plain", plain, np.ones(len(degrees)), settings),
        ]
