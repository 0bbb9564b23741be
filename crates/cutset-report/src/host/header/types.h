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
    /* The host works it out, since it reads the frame, a round or a buffer, or has too many values. It is given as
       in frame 0 if that is known. */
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

#ifndef CUTSET_TYPES_3
#define CUTSET_TYPES_3
/* For clCreateImage. `order` and `channel` are a cl_image_format's. A plain buffer has 0 dimensions. */
typedef struct { unsigned dimensions, order, channel; size_t width, height, depth; } cutset_image;
/* For clCreateSampler. The step's argument at `argument` is of the kind CUTSET_HOST_SCALAR. */
typedef struct { size_t argument; unsigned normalized, addressing, filter; } cutset_sampler;
/* Two positions among the task's buffers, of which either may be an image. */
typedef struct { size_t from, to; } cutset_copy;
/* A global size of 0 means that the launch is skipped. */
typedef struct { size_t global[3], local[3], offset[3]; } cutset_sizes;
/* A number such as "count[0]" that a size or a scalar needs, at a byte's offset in one of the task's buffers. */
typedef struct { const char *name, *type; size_t buffer, offset; } cutset_reading;

typedef struct {
    /* The text of this step, which differs from the task's if the step has macros of its own. */
    unsigned source_count;
    const char *const *sources;
    /* 1, or one for each iteration. It is 0 if the host must work them out, from a buffer or a loop's round. */
    size_t size_count;
    const cutset_sizes *sizes;
    size_t sampler_count;
    const cutset_sampler *samplers;
} cutset_step_extras;

typedef struct {
    const char *language;  /* "opencl", "cuda", "c" or "c++". A native function's launch has 0 dimensions */
    size_t library_count;
    const char *const *libraries;
    const cutset_image *images; /* one for each of the task's buffers */
    size_t copy_in_count;       /* before the fills */
    const cutset_copy *copies_in;
    size_t copy_out_count;      /* after the last launch */
    const cutset_copy *copies_out;
    size_t reading_count;
    const cutset_reading *readings;
    const cutset_step_extras *steps; /* one for each launch */
} cutset_extras;

/* A round reads as `read` what the last one wrote as `written`. */
typedef struct { const char *read, *written; } cutset_carry;
/* `until` is the model's expression, or NULL if all `max_iterations` are run. */
typedef struct {
    const char *name, *size;
    size_t task_count;
    const char *const *tasks;
    size_t carry_count;
    const cutset_carry *carries;
    const char *until;
    unsigned long long max_iterations;
} cutset_loop;
#endif

#ifndef CUTSET_CUDA_TYPES
#define CUTSET_CUDA_TYPES
/* A launch's sizes count threads, so its grid is `global` divided by `local`. Local arrays and samplers are not passed. */
typedef struct {
    size_t shared_bytes;        /* dynamic shared memory, with the local arrays */
    const char *const *symbols; /* for each argument, the __constant__ variable that it fills, or NULL */
} cutset_cuda_step;

/* `steps` has one for each launch, and is NULL unless the language is "cuda". */
typedef struct { const cutset_cuda_step *steps; } cutset_cuda;
#endif
