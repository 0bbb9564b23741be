// paint.cl in CUDA.
#include "pixels.cuh"

__global__ void paint(const uchar *disparity, uchar *picture) {
    FOR_EACH_PIXEL(x, y) picture[AT(x, y)] = disparity[AT(x, y)] * 255 / max(DISPARITIES - 1, 1);
}
