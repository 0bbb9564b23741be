/* A small intra-frame codec, after the pattern of H.264's.
 *
 * A plane is coded in blocks of 4 x 4. Each is predicted from the decoded pixels above it and to its left, so a block
 * cannot be started before its neighbours are done. What the prediction misses is stored as 16 quantised Hadamard
 * coefficients. A frame is its luma plane, and then two chroma planes of half its width and height. */
#pragma once

#include <stdint.h>

enum { SIDE = 4, COEFFICIENTS = SIDE * SIDE, GREY = 128 };

static inline uint8_t clipped(int value) { return value < 0 ? 0 : value > 255 ? 255 : (uint8_t)value; }

/* The mean of the neighbours, drawn a little towards grey so that a damaged block fades. */
static inline int predict(const uint8_t *block, int stride, int has_above, int has_left) {
    int sum = 0;
    for (int at = 0; at < SIDE; at++) {
        sum += has_above ? block[at - stride] : GREY;
        sum += has_left ? block[at * stride - 1] : GREY;
    }
    return (sum * 31 + GREY * 8 + 128) / 256;
}

static inline void butterflies(int *values, int step) {
    const int a = values[0] + values[step], b = values[0] - values[step];
    const int c = values[2 * step] + values[3 * step], d = values[2 * step] - values[3 * step];
    values[0] = a + c;
    values[step] = a - c;
    values[2 * step] = b - d;
    values[3 * step] = b + d;
}

/* Done twice, it gives 16 times the values. */
static inline void hadamard(int values[COEFFICIENTS]) {
#if UNROLLED
#pragma GCC unroll 4
#endif
    for (int row = 0; row < SIDE; row++) butterflies(values + row * SIDE, 1);
#if UNROLLED
#pragma GCC unroll 4
#endif
    for (int column = 0; column < SIDE; column++) butterflies(values + column, SIDE);
}

/* In sixteenths of a grey level. Finer detail has smaller steps, since it is weaker. */
static const int STEPS[COEFFICIENTS] = {64, 24, 12, 8, 24, 12, 8, 8, 12, 8, 8, 8, 8, 8, 8, 8};

static inline void reconstruct(const int8_t *levels, int prediction, uint8_t *block, int stride) {
    int values[COEFFICIENTS];
    for (int at = 0; at < COEFFICIENTS; at++) values[at] = levels[at] * STEPS[at];
    hadamard(values);
    for (int at = 0; at < COEFFICIENTS; at++) {
        block[at / SIDE * stride + at % SIDE] = clipped(prediction + ((values[at] + 8) >> 4));
    }
}
