// c = a * b for n x n matrices. Each work-item computes ROWS elements of one column.
__kernel void matmul(__global const float *a, __global const float *b, __global float *c, int n) {
    const int x = get_global_id(0), y = get_global_id(1) * ROWS;
    float sum[ROWS] = {0.0f};
    for (int k = 0; k < n; k++)
        for (int row = 0; row < ROWS; row++) sum[row] += a[(y + row) * n + k] * b[k * n + x];
    for (int row = 0; row < ROWS; row++) c[(y + row) * n + x] = sum[row];
}
