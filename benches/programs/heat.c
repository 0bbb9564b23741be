// A plain OpenCL program that knows nothing of cutset: it lets heat spread over a plate.
//
// usage: heat cpu|gpu SIDE STEPS. It prints a checksum, and on standard error the seconds that the steps took and the
// median time of the call that queues one.
#define _POSIX_C_SOURCE 200809L
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

// These are declared here so that it builds on a machine without OpenCL's headers.
typedef void *handle;
int clGetPlatformIDs(unsigned, handle *, unsigned *);
int clGetDeviceIDs(handle, uint64_t, unsigned, handle *, unsigned *);
handle clCreateContext(const void *, unsigned, const handle *, void *, void *, int *);
handle clCreateCommandQueue(handle, handle, uint64_t, int *);
handle clCreateProgramWithSource(handle, unsigned, const char **, const size_t *, int *);
int clBuildProgram(handle, unsigned, const handle *, const char *, void *, void *);
handle clCreateKernel(handle, const char *, int *);
handle clCreateBuffer(handle, uint64_t, size_t, void *, int *);
int clSetKernelArg(handle, unsigned, size_t, const void *);
int clEnqueueNDRangeKernel(handle, handle, unsigned, const size_t *, const size_t *, const size_t *, unsigned, void *, void *);
int clEnqueueReadBuffer(handle, handle, unsigned, size_t, size_t, void *, unsigned, void *, void *);
enum { DEVICE_TYPE_CPU = 2, DEVICE_TYPE_GPU = 4, MEM_COPY_HOST_PTR = 1 << 5 };

static const char *SOURCE =
    "__kernel void spread(__global const float *now, __global float *next) {\n"
    "    int x = get_global_id(0), y = get_global_id(1), side = get_global_size(0), last = side - 1;\n"
    "    float around = now[y * side + max(x - 1, 0)] + now[y * side + min(x + 1, last)]\n"
    "                 + now[max(y - 1, 0) * side + x] + now[min(y + 1, last) * side + x];\n"
    "    next[y * side + x] = 0.5f * now[y * side + x] + 0.125f * around;\n"
    "}\n";

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + 1e-9 * time.tv_nsec;
}

static int ascending(const void *one, const void *other) {
    const double difference = *(const double *)one - *(const double *)other;
    return (difference > 0) - (difference < 0);
}

int main(int count, char **words) {
    if (count != 4) return 2;
    const size_t side = atoi(words[2]), bytes = side * side * sizeof(float);
    const int steps = atoi(words[3]);
    handle platforms[8], device = NULL;
    unsigned found;
    clGetPlatformIDs(8, platforms, &found);
    for (unsigned at = 0; at < found && !device; at++)
        clGetDeviceIDs(platforms[at], strcmp(words[1], "gpu") ? DEVICE_TYPE_CPU : DEVICE_TYPE_GPU, 1, &device, NULL);
    handle context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    handle queue = clCreateCommandQueue(context, device, 0, NULL);
    handle program = clCreateProgramWithSource(context, 1, &SOURCE, NULL, NULL);
    if (clBuildProgram(program, 1, &device, NULL, NULL, NULL)) return 1;
    handle kernel = clCreateKernel(program, "spread", NULL);

    float *plate = malloc(bytes);
    for (size_t at = 0; at < side * side; at++) plate[at] = at * at % 101;
    handle both[2];
    for (int at = 0; at < 2; at++) both[at] = clCreateBuffer(context, MEM_COPY_HOST_PTR, bytes, plate, NULL);

    // Groups of 8 x 8 are what many tutorials have.
    const size_t global[] = {side, side}, local[] = {8, 8};
    double *calls = malloc(steps * sizeof *calls);
    const double start = now();
    for (int step = 0; step < steps; step++) {
        clSetKernelArg(kernel, 0, sizeof(handle), &both[step % 2]);
        clSetKernelArg(kernel, 1, sizeof(handle), &both[1 - step % 2]);
        const double before = now();
        if (clEnqueueNDRangeKernel(queue, kernel, 2, NULL, global, local, 0, NULL, NULL)) return 1;
        calls[step] = now() - before;
    }
    if (clEnqueueReadBuffer(queue, both[steps % 2], 1, 0, bytes, plate, 0, NULL, NULL)) return 1;
    const double taken = now() - start;

    double sum = 0;
    for (size_t at = 0; at < side * side; at++) sum += plate[at] * (at % 17);
    printf("%.17g\n", sum);
    qsort(calls, steps, sizeof *calls, ascending);
    fprintf(stderr, "%.6f %.9f\n", taken, calls[steps / 2]);
}
