// features.cl in CUDA.
#include "pixels.cuh"

__global__ void convert(const uchar4 *colour, uchar *grey) {
    FOR_EACH_PIXEL(x, y) {
        const uchar4 pixel = colour[AT(x, y)];
        grey[AT(x, y)] = (77 * pixel.x + 150 * pixel.y + 29 * pixel.z) >> 8;
    }
}

__device__ int inside(int at, int extent) { return min(max(at, 0), extent - 1); }

__global__ void census(const uchar *grey, unsigned *signature) {
    FOR_EACH_PIXEL(x, y) {
        unsigned bits = 0;
        for (int j = -2; j <= 2; j++)
            for (int i = -2; i <= 2; i++)
                bits = bits << 1 | (grey[AT(inside(x + i, WIDTH), inside(y + j, HEIGHT))] < grey[AT(x, y)]);
        signature[AT(x, y)] = bits;
    }
}
