"""The child process of `approximate_neighbours`. It reads vectors, and writes their neighbours.

faiss sorts the vectors into cells, and compares each with those in the cells around it. Threads
only search, in blocks of a fixed size, so that their number changes no result.
"""

import signal
import sys

import faiss
import numpy as np
from faiss.contrib.ivf_tools import add_preassigned
from numpy.typing import NDArray

from tracemend.core.arrays import Floats, Indices, slices
from tracemend.core.parallel import thread_imap, thread_map
from tracemend.learning.label_propagation import NODES_AT_ONCE, record_type

RECALL = 0.97  # on a sample; more cells are probed until it is reached

_NODES_IN_A_CELL = 64
_PROBES = (8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256, 384, 512)
_SAMPLE = 200


class NeighbourIndex:
    """An inverted-file index of unit vectors.

    It compares by distance, which orders unit vectors as their cosine does. Most embeddings lie so
    close together that single precision cannot tell their cosines apart.
    """

    def __init__(self, units: Floats) -> None:
        self._units, self._squares = units, np.einsum("ij,ij->i", units, units)
        self._centroids = _find_centroids(units)
        blocks = (units[block] for block in slices(len(units), NODES_AT_ONCE))
        cells = thread_map(lambda block: self._centroids.assign(block, 1)[:, 0], blocks)
        self.cells = np.concatenate(cells)
        self._lists = faiss.IndexIVFFlat(self._centroids, units.shape[1], self._centroids.ntotal)
        add_preassigned(self._lists, units, self.cells)  # type: ignore[no-untyped-call]

    def tune(self, count: int) -> None:
        """Probe as few cells as reach `RECALL`. How many that takes depends on the vectors."""
        sample = np.random.default_rng(0).permutation(len(self._units))[:_SAMPLE]
        queries = self._units[sample]
        faiss.cvar.distance_compute_blas_threshold = 2**31 - 1  # BLAS would lose their digits
        true_radius = faiss.knn(queries, self._units, count + 1)[0][:, -1:]
        for probes in _PROBES:
            self._lists.nprobe, self._centroids.hnsw.efSearch = probes, max(probes, 16)
            # Equal vectors share a cell, and each would be compared with all the others.
            self._lists.max_codes = 4 * probes * max(_NODES_IN_A_CELL, count)
            if np.mean(self._lists.search(queries, count + 1)[0] <= true_radius * 1.0001) >= RECALL:
                break

    def search(self, nodes: Indices, count: int) -> NDArray[np.void]:
        distances, found = self._lists.search(self._units[nodes], count + 1)
        own = nodes[:, None]
        # A node finds itself, unless equal ones crowd it out. Then the last is one too many.
        is_dropped = found == own
        is_dropped[:, -1] |= ~is_dropped.any(axis=1)
        distances, found = (each[~is_dropped].reshape(-1, count) for each in (distances, found))
        cosines = (self._squares[own] + self._squares[found] - distances) / 2
        records = np.empty(len(nodes), record_type(count))
        records["node"], records["others"] = nodes, np.where(found < 0, own, found)
        records["cosines"] = np.where(found < 0, -1, cosines)
        return records


def _find_centroids(units: Floats) -> faiss.IndexHNSWFlat:
    """Run a few steps of k-means. There are thousands of centroids, so they get an index too."""
    centroids = faiss.IndexHNSWFlat(units.shape[1], 16)
    kmeans = faiss.Clustering(units.shape[1], max(1, len(units) // _NODES_IN_A_CELL))
    kmeans.niter, kmeans.min_points_per_centroid, kmeans.max_points_per_centroid = 2, 1, 16
    kmeans.train(units, centroids)
    return centroids


def main(nodes: int, width: int, count: int) -> None:
    units = np.frombuffer(sys.stdin.buffer.read(4 * nodes * width), np.float32)
    index = NeighbourIndex(units.reshape(nodes, width))
    index.tune(count)
    by_cell = np.argsort(index.cells, kind="stable")  # one search warms the cache for the next
    blocks = (by_cell[block] for block in slices(nodes, NODES_AT_ONCE))
    for records in thread_imap(lambda block: index.search(block, count), blocks):
        sys.stdout.buffer.write(records.tobytes())


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C is for the caller to report
    main(*map(int, sys.argv[1:]))
