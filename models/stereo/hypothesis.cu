// hypothesis.cl in CUDA.
#include "pixels.cuh"

#define COUNT_BITS 12
#define WORST_COST 120

__global__ void cost(const uchar4 *left, const uchar4 *right, const unsigned *left_signature,
                     const unsigned *right_signature, uchar *costs, int disparity) {
    FOR_EACH_PIXEL(x, y) {
        const int here = AT(x, y), there = AT(max(x - disparity, 0), y);
        const uchar4 change = difference(left[here], right[there]);
        const int in_colour = min(change.x + change.y + change.z, WORST_COST / 2);
        const int in_texture = min(5 * __popc(left_signature[here] ^ right_signature[there]), WORST_COST / 2);
        costs[here] = x < disparity ? WORST_COST : in_colour + in_texture;
    }
}

__device__ Cross common_cross(const Cross *left, const Cross *right, int x, int y, int disparity) {
    const Cross one = left[AT(x, y)], other = right[AT(max(x - disparity, 0), y)];
    return Cross{(uchar)min(one.left, other.left), (uchar)min(one.right, other.right), (uchar)min(one.up, other.up),
                 (uchar)min(one.down, other.down)};
}

__global__ void sum_across(const uchar *costs, const Cross *left_crosses, const Cross *right_crosses, unsigned *rows,
                           int disparity) {
    FOR_EACH_PIXEL(x, y) {
        const Cross arms = common_cross(left_crosses, right_crosses, x, y, disparity);
        unsigned sum = 0;
        for (int i = x - arms.left; i <= x + arms.right; i++) sum += costs[AT(i, y)];
        rows[AT(x, y)] = sum << COUNT_BITS | (arms.left + 1 + arms.right);
    }
}

__global__ void sum_down(const unsigned *rows, const Cross *left_crosses, const Cross *right_crosses, ushort *means,
                         int disparity) {
    FOR_EACH_PIXEL(x, y) {
        const Cross arms = common_cross(left_crosses, right_crosses, x, y, disparity);
        unsigned sum = 0;
        for (int j = y - arms.up; j <= y + arms.down; j++) sum += rows[AT(x, j)];
        means[AT(x, y)] = (sum >> COUNT_BITS << 8) / (sum & ((1 << COUNT_BITS) - 1));
    }
}

__global__ void winner_takes_all(const ushort *means, ushort *least, uchar *winner, int disparity) {
    FOR_EACH_PIXEL(x, y) {
        const int at = AT(x, y);
        winner[at] = means[at] < least[at] ? disparity : winner[at];
        least[at] = min(means[at], least[at]);
    }
}
