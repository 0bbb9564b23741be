// sum = a + k. A work-item takes BLOCK elements, a work-group's width apart, so that neighbours read neighbours.
__kernel void add(__global const float *a, __global const float *k, __global float *sum) {
    const size_t width = get_local_size(0), first = get_group_id(0) * width * BLOCK + get_local_id(0);
    for (int step = 0; step < BLOCK; step++) {
        const size_t at = first + step * width;
        sum[at] = a[at] + k[at];
    }
}
