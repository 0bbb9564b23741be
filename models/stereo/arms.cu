// arms.cl in CUDA.
#include "pixels.cuh"

__device__ uchar reach(const uchar4 *centre, int stride, int room) {
    int length = min(1, room);
    for (; length < min(LONGEST_ARM, room); length++) {
        const uchar4 change = difference(*centre, centre[(length + 1) * stride]);
        if (max(max(change.x, change.y), change.z) > SIMILAR) break;
    }
    return length;
}

__global__ void arms(const uchar4 *colour, Cross *crosses) {
    FOR_EACH_PIXEL(x, y) {
        const uchar4 *centre = colour + AT(x, y);
        crosses[AT(x, y)] = Cross{reach(centre, -1, x), reach(centre, 1, WIDTH - 1 - x), reach(centre, -WIDTH, y),
                                  reach(centre, WIDTH, HEIGHT - 1 - y)};
    }
}
