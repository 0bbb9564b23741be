__kernel void gather(__global const float *y, __global int *parts, __local int *own) {
    own[get_local_id(0)] = y[get_global_id(0)];
    parts[get_global_id(0)] += own[get_local_id(0)];
}

__kernel void spread(__global const int *parts, __global const int *last, __global int *total) {
    total[get_global_id(0)] = (parts[get_global_id(0)] + last[get_global_id(0)]) % 1000;
}

__kernel void shift(__global const int *old, __global int *new, int2 step) {
    new[get_global_id(0)] = old[(get_global_id(0) + 1) % 64] + step.x * step.y;
}

__kernel void bump(__global int *x, __global const int *table, __global float *ramp) {
    x[get_global_id(0)] += table[get_global_id(0)];
    ramp[get_global_id(0)] = 0.5f * get_global_id(0);
}

__kernel void count(__global uchar *numbers) { numbers[get_global_id(0)] = get_global_id(0); }
