#include "pixels.h"

// An arm covers pixels of nearly the centre's colour, and so is likely to stay on one surface. It is at least 1 long.
int reach(__global const uchar4 *centre, int stride, int room) {
    int length = min(1, room);
    for (; length < min(LONGEST_ARM, room); length++) {
        const uchar4 change = abs_diff(*centre, centre[(length + 1) * stride]);
        if (max(max(change.x, change.y), change.z) > SIMILAR) break;
    }
    return length;
}

__kernel void arms(__global const uchar4 *colour, __global uchar4 *crosses) {
    FOR_EACH_PIXEL(x, y) {
        __global const uchar4 *centre = colour + AT(x, y);
        crosses[AT(x, y)] = (uchar4)(reach(centre, -1, x), reach(centre, 1, WIDTH - 1 - x), reach(centre, -WIDTH, y),
                                     reach(centre, WIDTH, HEIGHT - 1 - y));
    }
}
