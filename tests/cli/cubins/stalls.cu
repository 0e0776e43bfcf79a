/* Kernels whose lines the tests know by their marks. */
#include "stalls.cuh"

extern "C" __global__ void chase(const int *next, int *out, int steps)
{
    int at = threadIdx.x;
#pragma unroll 1
    for (int i = 0; i < steps; i++)
        at = next[at];     /* mark: chase */
    out[threadIdx.x] = at; /* mark: store */
}

extern "C" __global__ void meet(float *values)
{
    __shared__ float tile[256];
    tile[threadIdx.x] = values[threadIdx.x];
    __syncthreads();                                                        /* mark: barrier */
    values[threadIdx.x] = norm(tile[threadIdx.x], tile[255 - threadIdx.x]); /* mark: call */
}

__device__ __noinline__ int gather(const int *table, int at)
{
    return table[at] + 1; /* mark: gather */
}

template <int FACTOR> __global__ void scale(const int *table, int *out)
{
    out[threadIdx.x] = FACTOR * gather(table, threadIdx.x); /* mark: scale */
}

template __global__ void scale<3>(const int *, int *);
template __global__ void scale<5>(const int *, int *);
