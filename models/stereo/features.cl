// What is worked out once for each view.
#include "pixels.h"

__kernel void convert(__global const uchar4 *colour, __global uchar *grey) {
    FOR_EACH_PIXEL(x, y) {
        const uchar4 pixel = colour[AT(x, y)];
        grey[AT(x, y)] = (77 * pixel.x + 150 * pixel.y + 29 * pixel.z) >> 8;
    }
}

// One bit for each pixel of a 5 x 5 window: whether it is darker than the centre. Exposure does not change that.
__kernel void census(__global const uchar *grey, __global uint *signature) {
    FOR_EACH_PIXEL(x, y) {
        uint bits = 0;
        for (int j = -2; j <= 2; j++)
            for (int i = -2; i <= 2; i++)
                bits = bits << 1 | (grey[AT(clamp(x + i, 0, WIDTH - 1), clamp(y + j, 0, HEIGHT - 1))] < grey[AT(x, y)]);
        signature[AT(x, y)] = bits;
    }
}
