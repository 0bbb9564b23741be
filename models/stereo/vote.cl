#include "pixels.h"

// Each pixel takes the disparity that is most common along its arms. Of equals, the first to reach that count wins.
__kernel void vote(__global const uchar *before, __global const uchar4 *crosses, __global uchar *after) {
    FOR_EACH_PIXEL(x, y) {
        const uchar4 arms = crosses[AT(x, y)];
        const int first = IS_DOWN ? -arms.UP : -arms.LEFT, last = IS_DOWN ? arms.DOWN : arms.RIGHT;
        uchar votes[DISPARITIES] = {0}, leader = 0, lead = 0;
        for (int step = first; step <= last; step++) {
            const uchar choice = before[AT(x, y) + step * (IS_DOWN ? WIDTH : 1)];
            if (++votes[choice] > lead) leader = choice, lead = votes[choice];
        }
        after[AT(x, y)] = leader;
    }
}
