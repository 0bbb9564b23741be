// Short words for the host programs that the tests capture. Each has N integers in a buffer, unless it says otherwise.
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { N = 256, BYTES = N * sizeof(int) };

#define CHECK(call) ((call) ? (fprintf(stderr, "failed: %s\n", #call), exit(99)) : (void)0)
#define SET(kernel, position, type, ...) CHECK(clSetKernelArg(kernel, position, sizeof(type), &(type){__VA_ARGS__}))
// The end of a command that waits for nothing and gives no event.
#define PLAIN 0, NULL, NULL

static cl_device_id device;
static cl_context context;
static cl_command_queue queue;
static cl_program program;
static _Thread_local int host[4 * N];

static cl_program from_text(const char *text) { return clCreateProgramWithSource(context, 1, &text, NULL, NULL); }

// Builds k.cl, with the options in the variable OPTIONS.
static void start(void) {
    cl_platform_id platforms[8];
    cl_uint count;
    CHECK(clGetPlatformIDs(8, platforms, &count));
    for (cl_uint at = 0; at < count && !device; at++) clGetDeviceIDs(platforms[at], CL_DEVICE_TYPE_CPU, 1, &device, NULL);
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    queue = clCreateCommandQueue(context, device, 0, NULL);
    static char text[1 << 16];
    CHECK(!fread(text, 1, sizeof text - 1, fopen("k.cl", "r")));
    program = from_text(text);
    CHECK(clBuildProgram(program, 1, &device, getenv("OPTIONS"), NULL, NULL));
}

// The host's array, with numbers that no other seed gives.
static int *numbers(int seed) {
    for (int at = 0; at < 4 * N; at++) host[at] = 1000 * seed + at;
    return host;
}

static cl_mem empty(void) { return clCreateBuffer(context, 0, BYTES, NULL, NULL); }
static cl_mem filled(int seed) { return clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, BYTES, numbers(seed), NULL); }
static void put(cl_mem buffer, const int *from) { CHECK(clEnqueueWriteBuffer(queue, buffer, 1, 0, BYTES, from, PLAIN)); }
static int *get(cl_mem buffer) { return CHECK(clEnqueueReadBuffer(queue, buffer, 1, 0, BYTES, host, PLAIN)), host; }

static void show(cl_mem buffer) {
    unsigned hash = 0;
    get(buffer);
    for (int at = 0; at < N; at++) hash = 31 * hash + host[at];
    printf("%u\n", hash);
    fflush(stdout);
}

// A kernel whose first two arguments are set.
static cl_kernel kernel(const char *name, cl_mem x, cl_mem y) {
    cl_kernel made = clCreateKernel(program, name, NULL);
    SET(made, 0, cl_mem, x);
    SET(made, 1, cl_mem, y);
    return made;
}

static void over(cl_kernel made, size_t items) {
    CHECK(clEnqueueNDRangeKernel(queue, made, 1, NULL, &items, NULL, PLAIN));
    clReleaseKernel(made);
}

static void run(const char *name, cl_mem x, cl_mem y) { over(kernel(name, x, y), N); }
