// Every matrix is side x side, row after row.

__kernel void matrix_addition(__global const float *a, __global const float *b, __global float *sum, int side) {
    const size_t at = get_global_id(1) * side + get_global_id(0);
    sum[at] = a[at] + b[at];
}

__kernel void transpose(__global const float *in, __global float *out, int side) {
    out[get_global_id(1) * side + get_global_id(0)] = in[get_global_id(0) * side + get_global_id(1)];
}

__kernel void matrix_product(__global const float *a, __global const float *b, __global float *c, int side) {
    const int column = get_global_id(0), row = get_global_id(1);
    float sum = 0.0f;
    for (int k = 0; k < side; k++) sum += a[row * side + k] * b[k * side + column];
    c[row * side + column] = sum;
}

// Each row of the left matrix has `per_row` entries: `values`, in the columns that `places` gives.
__kernel void sparse_product(__global const float *values, __global const int *places, __global const float *b,
                             __global float *c, int side, int per_row) {
    const int column = get_global_id(0), row = get_global_id(1);
    float sum = 0.0f;
    for (int k = row * per_row; k < (row + 1) * per_row; k++) sum += values[k] * b[places[k] * side + column];
    c[row * side + column] = sum;
}
