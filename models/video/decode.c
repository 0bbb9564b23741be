#include "codec.h"

/* Returns where the next plane's levels start. */
static const int8_t *decode_plane(const int8_t *levels, uint8_t *plane, int width, int height) {
    for (int y = 0; y < height; y += SIDE) {
        for (int x = 0; x < width; x += SIDE, levels += COEFFICIENTS) {
            uint8_t *block = plane + y * width + x;
            reconstruct(levels, predict(block, width, y > 0, x > 0), block, width);
        }
    }
    return levels;
}

void decode(const int8_t *levels, uint8_t *luma, uint8_t *blue, uint8_t *red, int width, int height) {
    levels = decode_plane(levels, luma, width, height);
    levels = decode_plane(levels, blue, width / 2, height / 2);
    decode_plane(levels, red, width / 2, height / 2);
}
