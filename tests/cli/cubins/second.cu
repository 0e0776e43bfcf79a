/* Linked after stalls.cu, so that its lines are a second unit of the table. */
__device__ __forceinline__ float square(float x)
{
    return x * x; /* mark: square */
}

extern "C" __global__ void second(float *values)
{
    values[threadIdx.x] = square(values[0]); /* mark: second */
}
