__kernel void add(__global const float *a, __global const float *b, __global float *sum) {
    const size_t at = get_global_id(0);
    sum[at] = a[at] + b[at];
}

// Each sum is of the 7 numbers around its own. Beyond the ends there are zeros.
__kernel void stencil_1d(__global const float *in, __global float *out, int n) {
    const int at = get_global_id(0);
    float sum = 0.0f;
    for (int other = max(at - 3, 0); other <= min(at + 3, n - 1); other++) sum += in[other];
    out[at] = sum;
}

// For each key, how many of the sorted numbers are below it.
__kernel void binary_search(__global const float *sorted, __global const float *keys, __global int *ranks, int n) {
    const float key = keys[get_global_id(0)];
    int low = 0, high = n;
    while (low < high) {
        const int middle = (low + high) / 2;
        if (sorted[middle] < key) low = middle + 1;
        else high = middle;
    }
    ranks[get_global_id(0)] = low;
}
