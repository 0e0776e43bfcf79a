/* Functions that stalls.cu inlines, one into the other. */
#pragma once

__device__ __forceinline__ float root(float x)
{
    return sqrtf(x); /* mark: root */
}

__device__ __forceinline__ float norm(float x, float y)
{
    return root(x * x + y * y); /* mark: norm */
}
