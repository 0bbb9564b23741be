#include "codec.h"

typedef struct { uint8_t red, green, blue, alpha; } Pixel;

/* BT.601 at full range, with chroma as the mean of four pixels. */
static void split_planes(const Pixel *pixels, uint8_t *luma, uint8_t *blue, uint8_t *red, int width, int height) {
#pragma omp parallel for schedule(static, ROWS_AT_ONCE)
    for (int y = 0; y < height / 2; y++) {
        for (int x = 0; x < width / 2; x++) {
            int r = 0, g = 0, b = 0;
            for (int corner = 0; corner < 4; corner++) {
                const int at = (2 * y + corner / 2) * width + 2 * x + corner % 2;
                const Pixel own = pixels[at];
                luma[at] = (uint8_t)((77 * own.red + 150 * own.green + 29 * own.blue + 128) >> 8);
                r += own.red;
                g += own.green;
                b += own.blue;
            }
            blue[y * (width / 2) + x] = clipped(GREY + ((-43 * r - 85 * g + 128 * b + 512) >> 10));
            red[y * (width / 2) + x] = clipped(GREY + ((128 * r - 107 * g - 21 * b + 512) >> 10));
        }
    }
}

static int8_t quantised(int coefficient, int step) {
    const int level = (coefficient + (coefficient < 0 ? -step : step) / 2) / step;
    return (int8_t)(level < -127 ? -127 : level > 127 ? 127 : level);
}

/* Each block is replaced by what a decoder will make of it, since that is what the next ones are predicted from. */
static int8_t *encode_plane(uint8_t *plane, int8_t *levels, int width, int height) {
    for (int y = 0; y < height; y += SIDE) {
        for (int x = 0; x < width; x += SIDE, levels += COEFFICIENTS) {
            uint8_t *block = plane + y * width + x;
            const int prediction = predict(block, width, y > 0, x > 0);
            int missed[COEFFICIENTS];
            for (int at = 0; at < COEFFICIENTS; at++) missed[at] = block[at / SIDE * width + at % SIDE] - prediction;
            hadamard(missed);
            for (int at = 0; at < COEFFICIENTS; at++) levels[at] = quantised(missed[at], STEPS[at]);
            reconstruct(levels, prediction, block, width);
        }
    }
    return levels;
}

void encode(const Pixel *pixels, int8_t *levels, uint8_t *planes, int width, int height) {
    uint8_t *blue = planes + width * height, *red = blue + width * height / 4;
    split_planes(pixels, planes, blue, red, width, height);
    levels = encode_plane(planes, levels, width, height);
    levels = encode_plane(blue, levels, width / 2, height / 2);
    encode_plane(red, levels, width / 2, height / 2);
}
