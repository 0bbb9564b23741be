// vote.cl in CUDA.
#include "pixels.cuh"

__global__ void vote(const uchar *before, const Cross *crosses, uchar *after) {
    FOR_EACH_PIXEL(x, y) {
        const Cross arms = crosses[AT(x, y)];
        const int first = IS_DOWN ? -arms.up : -arms.left, last = IS_DOWN ? arms.down : arms.right;
        uchar votes[DISPARITIES] = {0}, leader = 0, lead = 0;
        for (int step = first; step <= last; step++) {
            const uchar choice = before[AT(x, y) + step * (IS_DOWN ? WIDTH : 1)];
            if (++votes[choice] > lead) leader = choice, lead = votes[choice];
        }
        after[AT(x, y)] = leader;
    }
}
