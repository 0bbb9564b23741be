// A sum in two steps: each of PARTS work-items adds up its share, and then one adds up the parts.

__kernel void add_shares(__global const float *a, __global float *parts, int n) {
    float sum = 0.0f;
    for (int at = get_global_id(0); at < n; at += PARTS) sum += a[at];
    parts[get_global_id(0)] = sum;
}

__kernel void multiply_shares(__global const float *a, __global const float *b, __global float *parts, int n) {
    float sum = 0.0f;
    for (int at = get_global_id(0); at < n; at += PARTS) sum += a[at] * b[at];
    parts[get_global_id(0)] = sum;
}

__kernel void add_parts(__global const float *parts, __global float *total) {
    float sum = 0.0f;
    for (int at = 0; at < PARTS; at++) sum += parts[at];
    total[0] = sum;
}
