#include <stddef.h>
#include <string.h>

#ifndef CUTSET_TYPES_1
#define CUTSET_TYPES_1
/* For clEnqueueNDRangeKernel. If local[0] is 0, pass the kernel's reqd_work_group_size, or NULL if it has none. */
typedef struct { const char *entry; unsigned dimensions; size_t global[3], local[3]; } cutset_launch;
/* A __local argument or a scratch buffer, whose size may depend on the configuration. */
typedef struct { const char *name; size_t bytes; } cutset_array;
typedef struct {
    const char *task;
    const char *device;  /* its name in the platform */
    const char *product; /* CL_DEVICE_NAME */
    unsigned compute_units;
    const char *size;    /* the constants that were set, as "n=512,m=64" */
    const char *options; /* for clBuildProgram, with the kernel's own file */
    unsigned long long time_ns;
    size_t iterations;   /* of all launches, in order */
    size_t launch_count;
    const cutset_launch *launches;
    size_t array_count;
    const cutset_array *arrays;
} cutset_config;
#endif

#ifndef CUTSET_TYPES_2
#define CUTSET_TYPES_2
/* The number is 0 for a string. */
typedef struct { const char *name; const char *text; double number; } cutset_parameter;
/* A buffer starts as zeros. One with neither `from` nor `to` is the task's own. */
typedef struct {
    const char *name;
    const char *from; /* the model's buffer that it holds before the task, or NULL */
    const char *to;   /* the model's buffer that it holds after the task, or NULL */
    size_t bytes;
    const void *fill; /* for clEnqueueFillBuffer before each run of the task, or NULL */
    size_t fill_bytes;
} cutset_buffer;
typedef enum {
    CUTSET_BUFFER,
    CUTSET_LOCAL,
    CUTSET_SCALAR,
    /* The host works it out, since it reads the frame or has too many values. It is given as in frame 0. */
    CUTSET_HOST_SCALAR
} cutset_kind;
typedef struct {
    const char *name;
    const char *type; /* of one element, in OpenCL C */
    cutset_kind kind;
    size_t bytes;     /* for clSetKernelArg; 0 for a buffer */
    const void *values;
    size_t value_count; /* 1, or one for each iteration; 0 unless it is a scalar */
    size_t buffer, buffer_when_odd, buffer_when_even; /* in iteration 0 and in later ones, which a swap tells apart */
} cutset_argument;
typedef struct { size_t argument_count; const cutset_argument *arguments; } cutset_step;
typedef struct {
    /* The text that was tuned, with its macros and includes, in pieces for clCreateProgramWithSource. */
    unsigned source_count;
    const char *const *sources;
    const char *source_options; /* for clBuildProgram, with that text */
    size_t parameter_count;
    const cutset_parameter *parameters;
    size_t buffer_count;
    const cutset_buffer *buffers;
    const cutset_step *steps;   /* one for each launch */
} cutset_details;
/* Where a task runs. It has no configuration there if the model gives its time by hand. */
typedef struct { const char *task, *device, *size; size_t stage; const cutset_config *config; } cutset_place;

/* The position among the task's buffers of the one to pass. */
static inline size_t cutset_buffer_in(const cutset_argument *argument, size_t iteration) {
    if (iteration == 0) return argument->buffer;
    return iteration % 2 ? argument->buffer_when_odd : argument->buffer_when_even;
}

/* For clSetKernelArg, unless the argument is a buffer. */
static inline const void *cutset_value_in(const cutset_argument *argument, size_t iteration) {
    if (argument->value_count <= 1) return argument->values;
    return (const char *)argument->values + iteration * argument->bytes;
}

static inline int cutset_matches(const cutset_config *config, const char *task, const char *device) {
    return (!task || !strcmp(task, config->task)) &&
           (!device || !strcmp(device, config->device) || !strcmp(device, config->product));
}

/* How many times as large the larger size is. Sizes that are not both positive count by their difference. */
static inline double cutset_ratio(double one, double other) {
    const double low = one < other ? one : other, high = one < other ? other : one;
    return low > 0 ? high / low : 1 + (high - low);
}
#endif
