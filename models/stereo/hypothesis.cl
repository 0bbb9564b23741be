// The four steps that test one disparity at every pixel. A left pixel x is compared with the right pixel x - disparity.
#include "pixels.h"

// A sum of costs sits above the count of its pixels, so that one addition serves both.
#define COUNT_BITS 12
#define WORST_COST 120

__kernel void cost(__global const uchar4 *left, __global const uchar4 *right, __global const uint *left_signature,
                   __global const uint *right_signature, __global uchar *costs, int disparity) {
    FOR_EACH_PIXEL(x, y) {
        const int here = AT(x, y), there = AT(max(x - disparity, 0), y);
        const uchar4 change = abs_diff(left[here], right[there]);
        const int in_colour = min(change.x + change.y + change.z, WORST_COST / 2);
        const int in_texture = min(5 * (int)popcount(left_signature[here] ^ right_signature[there]), WORST_COST / 2);
        costs[here] = x < disparity ? WORST_COST : in_colour + in_texture;
    }
}

// A pixel's support is what both views agree on.
uchar4 common_cross(__global const uchar4 *left, __global const uchar4 *right, int x, int y, int disparity) {
    return min(left[AT(x, y)], right[AT(max(x - disparity, 0), y)]);
}

__kernel void sum_across(__global const uchar *costs, __global const uchar4 *left_crosses,
                         __global const uchar4 *right_crosses, __global uint *rows, int disparity) {
    FOR_EACH_PIXEL(x, y) {
        const uchar4 arms = common_cross(left_crosses, right_crosses, x, y, disparity);
        uint sum = 0;
        for (int i = x - arms.LEFT; i <= x + arms.RIGHT; i++) sum += costs[AT(i, y)];
        rows[AT(x, y)] = sum << COUNT_BITS | (arms.LEFT + 1 + arms.RIGHT);
    }
}

// The mean cost over the support, in 256ths.
__kernel void sum_down(__global const uint *rows, __global const uchar4 *left_crosses,
                       __global const uchar4 *right_crosses, __global ushort *means, int disparity) {
    FOR_EACH_PIXEL(x, y) {
        const uchar4 arms = common_cross(left_crosses, right_crosses, x, y, disparity);
        uint sum = 0;
        for (int j = y - arms.UP; j <= y + arms.DOWN; j++) sum += rows[AT(x, j)];
        means[AT(x, y)] = (sum >> COUNT_BITS << 8) / (sum & ((1 << COUNT_BITS) - 1));
    }
}

__kernel void winner_takes_all(__global const ushort *means, __global ushort *least, __global uchar *winner, int disparity) {
    FOR_EACH_PIXEL(x, y) {
        const int at = AT(x, y);
        winner[at] = means[at] < least[at] ? disparity : winner[at];
        least[at] = min(means[at], least[at]);
    }
}
