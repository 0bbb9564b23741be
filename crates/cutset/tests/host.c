// A user's host program, for the tests. It knows the model named `app` only through the exported header.
//
// `host SIZE` runs one frame in the header's placement, and prints the integers in the buffer OUT. A buffer that no task
// has written holds 0, 1, 2 and so on. `host SIZE FILE` builds that file with the exported options instead of the
// header's sources.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "tuned.h"

// These are declared here so that the tests need no OpenCL headers.
typedef void *handle;
int clGetPlatformIDs(unsigned, handle *, unsigned *);
int clGetDeviceIDs(handle, uint64_t, unsigned, handle *, unsigned *);
int clGetDeviceInfo(handle, unsigned, size_t, void *, size_t *);
handle clCreateContext(const void *, unsigned, const handle *, void *, void *, int *);
handle clCreateCommandQueue(handle, handle, uint64_t, int *);
handle clCreateProgramWithSource(handle, unsigned, const char *const *, const size_t *, int *);
int clBuildProgram(handle, unsigned, const handle *, const char *, void *, void *);
handle clCreateKernel(handle, const char *, int *);
handle clCreateBuffer(handle, uint64_t, size_t, void *, int *);
int clSetKernelArg(handle, unsigned, size_t, const void *);
int clEnqueueFillBuffer(handle, handle, const void *, size_t, size_t, size_t, unsigned, void *, void *);
int clEnqueueNDRangeKernel(handle, handle, unsigned, const size_t *, const size_t *, const size_t *, unsigned, void *, void *);
int clEnqueueReadBuffer(handle, handle, unsigned, size_t, size_t, void *, unsigned, void *, void *);
enum { DEVICE_TYPE_CPU = 2, DEVICE_NAME = 0x102B, MEM_COPY_HOST_PTR = 1 << 5, MOST = 64 };

#define CHECK(call) ((call) ? (fprintf(stderr, "failed: %s\n", #call), exit(1)) : (void)0)

static handle device, context, queue;
static struct { const char *name; int *numbers; size_t bytes; } contents[MOST];

// The host's copy of one of the model's buffers.
static size_t named(const char *name, size_t bytes) {
    size_t at = 0;
    while (contents[at].name && strcmp(contents[at].name, name)) at++;
    if (!contents[at].name) {
        contents[at].name = name;
        contents[at].bytes = bytes;
        contents[at].numbers = malloc(bytes);
        for (size_t i = 0; i < bytes / sizeof(int); i++) contents[at].numbers[i] = (int)i;
    }
    return at;
}

static void open_device(const char *product) {
    handle platforms[MOST];
    unsigned count;
    CHECK(clGetPlatformIDs(MOST, platforms, &count));
    for (unsigned at = 0; at < count; at++) {
        char name[256];
        if (clGetDeviceIDs(platforms[at], DEVICE_TYPE_CPU, 1, &device, NULL)) continue;
        CHECK(clGetDeviceInfo(device, DEVICE_NAME, sizeof name, name, NULL));
        if (!strcmp(name, product)) break;
    }
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    queue = clCreateCommandQueue(context, device, 0, NULL);
}

static handle build(const cutset_config *config, const cutset_details *details, const char *path) {
    static char text[1 << 16];
    const char *own = text;
    if (path) CHECK(!fread(text, 1, sizeof text - 1, fopen(path, "r")));
    handle program = path ? clCreateProgramWithSource(context, 1, &own, NULL, NULL)
                          : clCreateProgramWithSource(context, details->source_count, details->sources, NULL, NULL);
    CHECK(clBuildProgram(program, 1, &device, path ? config->options : details->source_options, NULL, NULL));
    return program;
}

static handle allocate(const cutset_buffer *buffer) {
    void *start = buffer->from ? contents[named(buffer->from, buffer->bytes)].numbers : calloc(buffer->bytes, 1);
    handle memory = clCreateBuffer(context, MEM_COPY_HOST_PTR, buffer->bytes, start, NULL);
    if (buffer->fill)
        CHECK(clEnqueueFillBuffer(queue, memory, buffer->fill, buffer->fill_bytes, 0, buffer->bytes, 0, NULL, NULL));
    return memory;
}

static void launch(handle program, const cutset_launch *sizes, const cutset_step *step, handle *memory, size_t iteration) {
    handle kernel = clCreateKernel(program, sizes->entry, NULL);
    for (unsigned at = 0; at < step->argument_count; at++) {
        const cutset_argument *argument = &step->arguments[at];
        if (argument->kind == CUTSET_BUFFER)
            CHECK(clSetKernelArg(kernel, at, sizeof(handle), &memory[cutset_buffer_in(argument, iteration)]));
        else
            CHECK(clSetKernelArg(kernel, at, argument->bytes, cutset_value_in(argument, iteration)));
    }
    const size_t *local = sizes->local[0] ? sizes->local : NULL;
    CHECK(clEnqueueNDRangeKernel(queue, kernel, sizes->dimensions, NULL, sizes->global, local, 0, NULL, NULL));
}

static void run(const cutset_config *config, const char *path) {
    const cutset_details *details = app_details_of(config);
    handle program = build(config, details, path), memory[MOST];
    for (size_t at = 0; at < details->buffer_count; at++) memory[at] = allocate(&details->buffers[at]);
    for (size_t iteration = 0; iteration < config->iterations; iteration++) {
        for (size_t at = 0; at < config->launch_count; at++)
            launch(program, &config->launches[at], &details->steps[at], memory, iteration);
    }
    for (size_t at = 0; at < details->buffer_count; at++) {
        const cutset_buffer *buffer = &details->buffers[at];
        if (!buffer->to) continue;
        int *numbers = contents[named(buffer->to, buffer->bytes)].numbers;
        CHECK(clEnqueueReadBuffer(queue, memory[at], 1, 0, buffer->bytes, numbers, 0, NULL, NULL));
    }
}

int main(int count, char **words) {
    const cutset_place *place;
    CHECK(count < 2 || !app_place_at(words[1], 0));
    open_device(app_configs[0].product);
    for (size_t at = 0; (place = app_place_at(words[1], at)); at++) run(place->config, words[2]);
    const size_t out = named("OUT", 0);
    for (size_t i = 0; i < contents[out].bytes / sizeof(int); i++) printf("%d\n", contents[out].numbers[i]);
}
