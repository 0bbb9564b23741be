// Stands between cutset and the OpenCL loader, for the tests. OPENCL_DYLIB_PATH names it, and whatever it does not
// define is found in the loader, which it links to.
//
// It gives the device a name that is the same on every machine, so that a stored result can be found again.
// DRIVER_LOG names a file that gets a line for each launch, and for each buffer that is made or released.
// While the file that DRIVER_FAULT names exists, launches fail, and releases report a failure too, as they may after a
// device fault.
// While the file that DRIVER_LOCAL_MEMORY names exists, every kernel is said to take the local memory that it states.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { PLATFORM_NAME = 0x0902, DEVICE_NAME = 0x102B, DRIVER_VERSION = 0x102D, KERNEL_LOCAL_MEM_SIZE = 0x11B2 };
enum { MEM_ALLOC_HOST_PTR = 1 << 4, OUT_OF_RESOURCES = -5 };

#define REAL(function) ((__typeof__(&function))dlsym(dlopen("libOpenCL.so.1", RTLD_NOW), #function))

static int answer(const char *text, size_t room, void *value, size_t *size) {
    if (size) *size = strlen(text) + 1;
    if (value) strncpy(value, text, room);
    return 0;
}

static void note(const char *event, size_t bytes) {
    const char *path = getenv("DRIVER_LOG");
    if (!path) return;
    FILE *log = fopen(path, "a");
    fprintf(log, "%s %zu\n", event, bytes);
    fclose(log);
}

static int is_faulty(void) { return getenv("DRIVER_FAULT") && access(getenv("DRIVER_FAULT"), F_OK) == 0; }
static int unless_faulty(int status) { return is_faulty() ? OUT_OF_RESOURCES : status; }

int clGetPlatformInfo(void *platform, unsigned name, size_t room, void *value, size_t *size) {
    if (name == PLATFORM_NAME) return answer("Test platform", room, value, size);
    return REAL(clGetPlatformInfo)(platform, name, room, value, size);
}

int clGetDeviceInfo(void *device, unsigned name, size_t room, void *value, size_t *size) {
    if (name == DEVICE_NAME) return answer("Test device", room, value, size);
    if (name == DRIVER_VERSION) return answer("1.0", room, value, size);
    return REAL(clGetDeviceInfo)(device, name, room, value, size);
}

int clGetKernelWorkGroupInfo(void *kernel, void *device, unsigned name, size_t room, void *value, size_t *size) {
    const int status = REAL(clGetKernelWorkGroupInfo)(kernel, device, name, room, value, size);
    const char *path = getenv("DRIVER_LOCAL_MEMORY");
    FILE *stated = name == KERNEL_LOCAL_MEM_SIZE && value && path ? fopen(path, "r") : NULL;
    if (!stated) return status;
    unsigned long long bytes;
    if (fscanf(stated, "%llu", &bytes) == 1) *(uint64_t *)value = bytes;
    fclose(stated);
    return status;
}

void *clCreateBuffer(void *context, uint64_t flags, size_t bytes, void *host, int *status) {
    note(flags & MEM_ALLOC_HOST_PTR ? "pin" : "allocate", bytes);
    return REAL(clCreateBuffer)(context, flags, bytes, host, status);
}

int clReleaseMemObject(void *memory) {
    note("release", 0);
    return unless_faulty(REAL(clReleaseMemObject)(memory));
}

int clReleaseEvent(void *event) { return unless_faulty(REAL(clReleaseEvent)(event)); }
int clReleaseKernel(void *kernel) { return unless_faulty(REAL(clReleaseKernel)(kernel)); }
int clReleaseProgram(void *program) { return unless_faulty(REAL(clReleaseProgram)(program)); }
int clReleaseCommandQueue(void *queue) { return unless_faulty(REAL(clReleaseCommandQueue)(queue)); }
int clReleaseContext(void *context) { return unless_faulty(REAL(clReleaseContext)(context)); }

int clEnqueueNDRangeKernel(void *queue, void *kernel, unsigned dimensions, const size_t *offset, const size_t *global,
                           const size_t *local, unsigned waits, const void *wait_list, void *event) {
    note("launch", 0);
    if (is_faulty()) return OUT_OF_RESOURCES;
    return REAL(clEnqueueNDRangeKernel)(queue, kernel, dimensions, offset, global, local, waits, wait_list, event);
}
