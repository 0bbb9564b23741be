// A CLBlast program that knows nothing of cutset: it finds a matrix's largest eigenvalue by repeated products.
#define CL_TARGET_OPENCL_VERSION 120
#include <clblast_c.h>
#include <stdio.h>

enum { N = 1024, ROUNDS = 500 };

int main(void) {
    cl_platform_id platform;
    cl_device_id device;
    clGetPlatformIDs(1, &platform, NULL);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &device, NULL);
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);

    static float numbers[N * N];
    for (int at = 0; at < N * N; at++) numbers[at] = at % 7 + at % 13;
    cl_mem matrix = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof numbers, numbers, NULL);
    cl_mem x = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, N * sizeof(float), numbers, NULL);
    cl_mem y = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, N * sizeof(float), numbers, NULL);
    cl_mem norm = clCreateBuffer(context, 0, sizeof(float), NULL, NULL);

    float length = 1;
    for (int round = 0; round < ROUNDS; round++) {
        if (CLBlastSgemv(CLBlastLayoutRowMajor, CLBlastTransposeNo, N, N, 1 / length, matrix, 0, N, x, 0, 1, 0, y, 0, 1, &queue, NULL) ||
            CLBlastSnrm2(N, norm, 0, y, 0, 1, &queue, NULL) ||
            CLBlastScopy(N, y, 0, 1, x, 0, 1, &queue, NULL) ||
            clEnqueueReadBuffer(queue, norm, CL_TRUE, 0, sizeof length, &length, 0, NULL, NULL))
            return 1;
    }
    printf("%.1f\n", length);
}
