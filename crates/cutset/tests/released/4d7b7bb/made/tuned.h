/* Written by cutset export. */
#ifndef CUTSET_RELEASED_H
#define CUTSET_RELEASED_H
#include <stddef.h>
#include <string.h>

#ifndef CUTSET_TYPES_1
#define CUTSET_TYPES_1
/* For clEnqueueNDRangeKernel. If local[0] is 0, pass NULL for it. */
typedef struct { const char *entry; unsigned dimensions; size_t global[3], local[3]; } cutset_launch;
/* A __local argument or a scratch buffer, whose size may depend on the configuration. */
typedef struct { const char *name; size_t bytes; } cutset_array;
typedef struct {
    const char *task;
    const char *device;  /* its name in the platform */
    const char *product; /* CL_DEVICE_NAME */
    unsigned compute_units;
    const char *size;    /* the constants that were set, as "n=512,m=64" */
    const char *options; /* for clBuildProgram */
    unsigned long long time_ns;
    size_t iterations;   /* of all launches, in order */
    size_t launch_count;
    const cutset_launch *launches;
    size_t array_count;
    const cutset_array *arrays;
} cutset_config;
#endif

#define FIRST_A_WG 16
#define FIRST_A_FLAW 0
static const cutset_launch released_launch_0[] = {{"scale", 1, {64}, {16}}};

#define FIRST_B_WG 16
#define FIRST_B_FLAW 0
static const cutset_launch released_launch_1[] = {{"scale", 1, {64}, {16}}};

#define SECOND_A_WG 16
#define SECOND_A_FLAW 0
static const cutset_launch released_launch_2[] = {{"scale", 1, {64}, {16}}};

#define SECOND_B_WG 16
#define SECOND_B_FLAW 0
static const cutset_launch released_launch_3[] = {{"scale", 1, {64}, {16}}};

#define ADD_UP_A_WG 8
#define ADD_UP_A_MODE "fast"
#define ADD_UP_A_SHARE 0.5
#define ADD_UP_A_FLAG 1
static const cutset_launch released_launch_4[] = {{"gather", 1, {64}, {8}}, {"spread", 1, {64}, {0}}};
static const cutset_array released_array_4[] = {{"own", 32}, {"parts", 288}};

#define ADD_UP_B_WG 8
#define ADD_UP_B_MODE "fast"
#define ADD_UP_B_SHARE 0.5
#define ADD_UP_B_FLAG 1
static const cutset_launch released_launch_5[] = {{"gather", 1, {64}, {8}}, {"spread", 1, {64}, {0}}};
static const cutset_array released_array_5[] = {{"own", 32}, {"parts", 288}};

#define SHIFT_A_WG 8
static const cutset_launch released_launch_6[] = {{"shift", 1, {64}, {8}}};
static const cutset_array released_array_6[] = {{"new", 256}};

#define SHIFT_B_WG 8
static const cutset_launch released_launch_7[] = {{"shift", 1, {64}, {8}}};
static const cutset_array released_array_7[] = {{"new", 256}};

static const cutset_launch released_launch_8[] = {{"bump", 1, {64}, {0}}};

static const cutset_launch released_launch_9[] = {{"count", 1, {64}, {0}}};

static const cutset_launch released_launch_10[] = {{"count", 1, {64}, {0}}};

static const cutset_config released_configs[] = {
    {"first", "a", "Test device", 1, "", "-w -DFLAW=0", 9538ull, 1, 1, released_launch_0, 0, NULL},
    {"first", "b", "Test device", 1, "", "-w -DFLAW=0", 9538ull, 1, 1, released_launch_1, 0, NULL},
    {"second", "a", "Test device", 1, "", "-w -DFLAW=0", 9538ull, 1, 1, released_launch_2, 0, NULL},
    {"second", "b", "Test device", 1, "", "-w -DFLAW=0", 9538ull, 1, 1, released_launch_3, 0, NULL},
    {"add_up", "a", "Test device", 1, "", "", 10067ull, 1, 2, released_launch_4, 2, released_array_4},
    {"add_up", "b", "Test device", 1, "", "", 10067ull, 1, 2, released_launch_5, 2, released_array_5},
    {"shift", "a", "Test device", 1, "", "", 10880ull, 3, 1, released_launch_6, 1, released_array_6},
    {"shift", "b", "Test device", 1, "", "", 10880ull, 3, 1, released_launch_7, 1, released_array_7},
    {"bump", "b", "Test device", 1, "", "", 3046ull, 1, 1, released_launch_8, 0, NULL},
    {"count", "a", "Test device", 1, "", "", 7073ull, 1, 1, released_launch_9, 0, NULL},
    {"count", "b", "Test device", 1, "", "", 7073ull, 1, 1, released_launch_10, 0, NULL},
};

/* The first that matches, or NULL. `device` is a name in the platform or a CL_DEVICE_NAME. A NULL matches anything. */
static inline const cutset_config *released_find(const char *task, const char *device, const char *size) {
    for (size_t at = 0; at < sizeof released_configs / sizeof *released_configs; at++) {
        const cutset_config *one = &released_configs[at];
        if ((!task || !strcmp(task, one->task)) && (!size || !strcmp(size, one->size)) &&
            (!device || !strcmp(device, one->device) || !strcmp(device, one->product)))
            return one;
    }
    return NULL;
}

#endif
