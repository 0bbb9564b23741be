// A 3 x 3 binomial blur. Beyond the edge, the edge repeats. A work-item computes BLOCK_Y elements of one column.
float blur_across(__global const float *row, int x, int columns) {
    return 0.25f * row[max(x - 1, 0)] + 0.5f * row[x] + 0.25f * row[min(x + 1, columns - 1)];
}

__kernel void stencil(__global const float *in, __global float *out, int rows, int columns) {
    const int x = get_global_id(0), top = get_global_id(1) * BLOCK_Y;
    float above = blur_across(in + max(top - 1, 0) * columns, x, columns);
    float here = blur_across(in + top * columns, x, columns);
    for (int y = top; y < top + BLOCK_Y; y++) {
        const float below = blur_across(in + min(y + 1, rows - 1) * columns, x, columns);
        out[y * columns + x] = 0.25f * above + 0.5f * here + 0.25f * below;
        above = here;
        here = below;
    }
}
