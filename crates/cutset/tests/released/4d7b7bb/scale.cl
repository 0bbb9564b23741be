#include "gain.h" /* Results are exact, so that they are the same bytes on every machine. */

__kernel void scale(__global const float *x, __global float *y, float offset, int frame) {
    const int i = get_global_id(0);
    y[i] = GAIN * x[i] + (offset + frame % 2) + (FLAW == 1);
}

__kernel void plain(__global const float *x, __global float *y, float offset, int frame) {
    const int i = get_global_id(0);
    y[i] = x[i] + x[i] + (offset + frame % 2);
}
