/* What a GPU's OpenCL driver takes for a launch, with no cutset in between.
 *
 * Each thread sends frames of 105 launches of a tiny kernel to a queue of its own, and waits at the end of each.
 * It prints rows of a table: the time from one launch to the next over all threads, and what one call takes. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { LAUNCHES = 105, FRAMES = 200, BUFFERS = 4, ITEMS = 4096, MAX_THREADS = 8 };

static const char *SOURCE =
    "__kernel void add(__global int *a, __global int *b, __global int *c, __global int *d) {"
    "  size_t i = get_global_id(0); d[i] = a[i] + b[i] + c[i]; }";

typedef struct {
    const char *name;
    int has_events, sets_arguments, has_own_contexts;
} Manner;

typedef struct {
    Manner manner;
    cl_command_queue queue;
    cl_kernel kernel;
    cl_mem buffers[BUFFERS];
    double in_calls;
} Lane;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1e6 + time.tv_nsec / 1e3;
}

static void check(cl_int status) {
    if (status != CL_SUCCESS) {
        fprintf(stderr, "OpenCL error %d\n", status);
        exit(1);
    }
}

static void set_arguments(Lane *lane) {
    for (int at = 0; at < BUFFERS; at++) check(clSetKernelArg(lane->kernel, at, sizeof(cl_mem), &lane->buffers[at]));
}

static void frame(Lane *lane) {
    size_t global = ITEMS, local = 128;
    cl_event events[LAUNCHES];
    double began = now();
    for (int at = 0; at < LAUNCHES; at++) {
        if (lane->manner.sets_arguments) set_arguments(lane);
        cl_event *event = lane->manner.has_events ? &events[at] : NULL;
        check(clEnqueueNDRangeKernel(lane->queue, lane->kernel, 1, NULL, &global, &local, 0, NULL, event));
    }
    lane->in_calls += now() - began;
    check(clFinish(lane->queue));
    for (int at = 0; lane->manner.has_events && at < LAUNCHES; at++) clReleaseEvent(events[at]);
}

static void *frames(void *lane) {
    for (int at = 0; at < FRAMES; at++) frame(lane);
    return NULL;
}

static cl_context new_context(cl_device_id gpu) {
    cl_int status;
    cl_context context = clCreateContext(NULL, 1, &gpu, NULL, NULL, &status);
    check(status);
    return context;
}

static Lane new_lane(cl_device_id gpu, cl_context context, Manner manner) {
    Lane lane = {.manner = manner};
    cl_program program = clCreateProgramWithSource(context, 1, &SOURCE, NULL, NULL);
    check(clBuildProgram(program, 1, &gpu, "", NULL, NULL));
    lane.kernel = clCreateKernel(program, "add", NULL);
    lane.queue = clCreateCommandQueue(context, gpu, manner.has_events ? CL_QUEUE_PROFILING_ENABLE : 0, NULL);
    for (int at = 0; at < BUFFERS; at++) {
        lane.buffers[at] = clCreateBuffer(context, CL_MEM_READ_WRITE, ITEMS * sizeof(int), NULL, NULL);
    }
    set_arguments(&lane);
    frame(&lane);
    lane.in_calls = 0;
    return lane;
}

static void measure(cl_device_id gpu, Manner manner, int threads) {
    Lane lanes[MAX_THREADS];
    pthread_t ids[MAX_THREADS];
    cl_context shared = new_context(gpu);
    for (int at = 0; at < threads; at++) {
        lanes[at] = new_lane(gpu, manner.has_own_contexts && at > 0 ? new_context(gpu) : shared, manner);
    }
    double began = now(), in_calls = 0;
    for (int at = 0; at < threads; at++) pthread_create(&ids[at], NULL, frames, &lanes[at]);
    for (int at = 0; at < threads; at++) {
        pthread_join(ids[at], NULL);
        in_calls += lanes[at].in_calls;
    }
    double launches = (double)threads * FRAMES * LAUNCHES;
    printf("| %s | %d | %.2f µs | %.2f µs |\n", manner.name, threads, (now() - began) / launches, in_calls / launches);
}

static cl_device_id first_gpu(void) {
    cl_platform_id platforms[8];
    cl_uint count = 0;
    cl_device_id gpu;
    clGetPlatformIDs(8, platforms, &count);
    for (cl_uint at = 0; at < count && at < 8; at++) {
        if (clGetDeviceIDs(platforms[at], CL_DEVICE_TYPE_GPU, 1, &gpu, NULL) == CL_SUCCESS) return gpu;
    }
    fprintf(stderr, "there is no GPU\n");
    exit(1);
}

int main(void) {
    cl_device_id gpu = first_gpu();
    measure(gpu, (Manner){"Events and arguments", 1, 1, 0}, 1);
    measure(gpu, (Manner){"Arguments", 0, 1, 0}, 1);
    for (int threads = 1; threads <= MAX_THREADS; threads *= 2) measure(gpu, (Manner){"Neither", 0, 0, 0}, threads);
    for (int threads = 2; threads <= 4; threads *= 2) measure(gpu, (Manner){"Neither, a context each", 0, 0, 1}, threads);
}
