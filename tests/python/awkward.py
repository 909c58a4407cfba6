"""Awkward input and events, for the contract tests of every family."""

import multiprocessing
import signal
import threading
import time

import numpy as np
import pytest
import scipy.sparse as sp

import parlearn


def untidy_csr(matrix):
    """The same matrix with int64 indices, each row backwards and every entry split in two."""
    order = np.lexsort((-matrix.tocoo().col, matrix.tocoo().row)).repeat(2)
    untidy = sp.csr_array((matrix.data[order] / 2, matrix.indices[order], 2 * matrix.indptr), matrix.shape)
    untidy.indices, untidy.indptr = untidy.indices.astype(np.int64), untidy.indptr.astype(np.int64)
    return untidy


SPARSE_FORMATS = [untidy_csr, sp.csr_array, sp.csc_matrix, sp.coo_array, sp.lil_array]
LAYOUTS = ["fortran", "strided", "read-only", "mapped"]


def laid_out(array, layout, folder):
    if layout == "fortran":
        return np.asfortranarray(array)
    if layout == "strided":
        return array.repeat(2, axis=0)[::2]
    if layout == "read-only":
        return np.broadcast_to(array, array.shape)
    np.save(folder / f"{array.ndim}.npy", array)
    return np.load(folder / f"{array.ndim}.npy", mmap_mode="r")


def exit_code_in_fork(action):
    child = multiprocessing.get_context("fork").Process(target=action)
    child.start()
    child.join(60)
    if child.is_alive():
        child.kill()
        pytest.fail("the child hangs")
    return child.exitcode


def check_ctrl_c_stops(long_call, after=0.3):
    """The calling thread must do little work after the signal. A busy machine only widens the allowance."""
    pressed = []

    def press():  # It runs only if the GIL is released.
        pressed.append(time.monotonic())
        signal.raise_signal(signal.SIGINT)

    timer = threading.Timer(after, press)
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)  # Background jobs start with none.
    try:
        start, cpu_start = time.monotonic(), time.thread_time()
        timer.start()
        with pytest.raises(KeyboardInterrupt):
            long_call()
        most_cpu_before_signal = pressed[0] - start
        assert time.thread_time() - cpu_start - most_cpu_before_signal < 0.5
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, handler)


def check_spoiled_files_are_refused(model, path, model_parts):
    model.save(path)
    whole, newer = path.read_bytes(), model_parts(path)
    newer.metadata["parlearn_format"] = "3"
    middle = len(whole) // 2
    for cause, content in {
        "is truncated": whole[:middle],
        "is damaged": whole[:middle] + bytes([whole[middle] ^ 4]) + whole[middle + 1 :],
        "is from a newer release": newer.write(path).read_bytes(),
    }.items():
        path.write_bytes(content)
        with pytest.raises(parlearn.ModelFileError, match=cause):
            parlearn.load(path)
