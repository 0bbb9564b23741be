#include "pixels.h"

// The nearest is white.
__kernel void paint(__global const uchar *disparity, __global uchar *picture) {
    FOR_EACH_PIXEL(x, y) picture[AT(x, y)] = disparity[AT(x, y)] * 255 / max(DISPARITIES - 1, 1);
}
