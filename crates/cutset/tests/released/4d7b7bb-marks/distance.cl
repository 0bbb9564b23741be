__kernel void distance_to(__global const int *x, __global float *y) {
    const int i = get_global_id(0);
    uint steps = 0;
    for (uint value = x[i] + 1000 * i + 1; !SKIP && value != 1 && steps < 1000; steps++)
        value = value % 2 ? 3 * value + 1 : value / 2;
    y[i] = i ? steps : FLT_MAX;
}
