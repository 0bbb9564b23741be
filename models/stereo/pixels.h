#pragma once

// A work-item takes BLOCK_X x BLOCK_Y pixels. The global size is rounded up, so the loops stop at the picture's edge.
#define FOR_EACH_PIXEL(x, y)                                                                                  \
    for (int y = get_global_id(1) * BLOCK_Y; y < min((int)(get_global_id(1) + 1) * BLOCK_Y, HEIGHT); y++)     \
        for (int x = get_global_id(0) * BLOCK_X; x < min((int)(get_global_id(0) + 1) * BLOCK_X, WIDTH); x++)

#define AT(x, y) ((y) * WIDTH + (x))

// A pixel's cross is a uchar4: how far its arms reach to the left, to the right, up and down.
#define LEFT s0
#define RIGHT s1
#define UP s2
#define DOWN s3
