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

/* It multiplies by the step's reciprocal, since a division takes longer than the rest of a block. */
static int8_t quantised(int coefficient, int reciprocal) {
    const int level = (coefficient * reciprocal + (1 << 15)) >> 16;
    return (int8_t)(level < -127 ? -127 : level > 127 ? 127 : level);
}

/* Each block is replaced by what a decoder will make of it, since that is what the next ones are predicted from. */
static void encode_plane(uint8_t *plane, int8_t *levels, int width, int height) {
    int reciprocals[COEFFICIENTS];
    for (int at = 0; at < COEFFICIENTS; at++) reciprocals[at] = (1 << 16) / STEPS[at];
    for (int y = 0; y < height; y += SIDE) {
        for (int x = 0; x < width; x += SIDE, levels += COEFFICIENTS) {
            uint8_t *block = plane + y * width + x;
            const int prediction = predict(block, width, y > 0, x > 0);
            int missed[COEFFICIENTS];
            for (int at = 0; at < COEFFICIENTS; at++) missed[at] = block[at / SIDE * width + at % SIDE] - prediction;
            hadamard(missed);
            for (int at = 0; at < COEFFICIENTS; at++) levels[at] = quantised(missed[at], reciprocals[at]);
            reconstruct(levels, prediction, block, width);
        }
    }
}

void encode(const Pixel *pixels, int8_t *levels, uint8_t *planes, int width, int height) {
    uint8_t *blue = planes + width * height, *red = blue + width * height / 4;
    split_planes(pixels, planes, blue, red, width, height);
#pragma omp parallel sections
    {
#pragma omp section
        encode_plane(planes, levels, width, height);
#pragma omp section
        encode_plane(blue, levels + (blue - planes), width / 2, height / 2);
#pragma omp section
        encode_plane(red, levels + (red - planes), width / 2, height / 2);
    }
}
