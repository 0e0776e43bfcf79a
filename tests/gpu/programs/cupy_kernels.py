"""Runs a raw CuPy kernel 41 times, five replays of a graph with three more, then an elementwise kernel three times."""

import cupy
import numpy as np

SOURCE = 'extern "C" __global__ void raw_increment(float *values) { values[threadIdx.x] += 1; }'


def main():
    increment = cupy.RawKernel(SOURCE, "raw_increment")
    double = cupy.ElementwiseKernel("float32 x", "float32 y", "y = 2 * x", "elementwise_double")
    with cupy.cuda.Stream(non_blocking=True) as stream:
        values = cupy.asarray(np.zeros(64, np.float32))
        for _ in range(41):
            increment((1,), (64,), (values,))
        stream.begin_capture()
        for _ in range(3):
            increment((1,), (64,), (values,))
        graph = stream.end_capture()
        for _ in range(5):
            graph.launch(stream)
        for _ in range(3):
            values = double(values)
        assert (values.get() == (41 + 3 * 5) * 8).all()


if __name__ == "__main__":
    main()
