#pragma once

// A thread takes BLOCK_X x BLOCK_Y pixels. The grid is rounded up, so the loops stop at the picture's edge.
#define THREAD(axis) (int)(blockIdx.axis * blockDim.axis + threadIdx.axis)
#define FOR_EACH_PIXEL(column, row)                                                                \
    for (int row = THREAD(y) * BLOCK_Y; row < min((THREAD(y) + 1) * BLOCK_Y, HEIGHT); row++)       \
        for (int column = THREAD(x) * BLOCK_X; column < min((THREAD(x) + 1) * BLOCK_X, WIDTH); column++)

#define AT(x, y) ((y) * WIDTH + (x))

typedef unsigned char uchar;
typedef unsigned short ushort;

// How far a pixel's arms reach. It is read and written as one word.
struct alignas(4) Cross {
    uchar left, right, up, down;
};

__device__ inline uchar4 difference(uchar4 a, uchar4 b) {
    return make_uchar4(abs(a.x - b.x), abs(a.y - b.y), abs(a.z - b.z), abs(a.w - b.w));
}
