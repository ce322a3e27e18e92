"""Scores `size` rows of a Dask array on a cluster of two processes. It needs `dask` and `distributed`."""

import dask.array as da
import numpy as np
from distributed import Client
from timing import read_size

import tenweld as tw


@tw.jit
def score(rows: tw.Array, weights: tw.Array) -> tw.Array:
    return tw.nn.softmax(tw.nn.layer_norm(rows) @ weights, axis=-1)


def main() -> None:
    count = read_size(__doc__, 20_000)
    generator = np.random.default_rng(0)
    rows = generator.standard_normal((count, 64), dtype=np.float32)
    weights = generator.standard_normal((64, 64), dtype=np.float32) / 8

    with Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as client:
        blocks = da.from_array(rows, chunks=(count // 8, -1))
        scores = blocks.map_blocks(score, weights=tw.asarray(weights), dtype=np.float32).compute()
        print("Tenweld's threads in each worker:", list(client.run(tw.threads).values()))

    np.testing.assert_allclose(scores, score(rows, weights), rtol=1e-5)
    print(f"{count} rows agree with one process")


if __name__ == "__main__":
    main()
