// Launches kernels of the form k(__global int *out, int n), each on its own queue, over one square NDRange.
// With several boards, the kernels take them in turn.
//
//     launcher FILE.cl SIDE LOCAL_SIDE N print|quiet|crash KERNEL...
//
// `out` holds two ints for each work-item, which `print` lists. `crash` dies once the results are back.

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_KERNEL = 6, MAX_KERNELS = 8 };

#define CHECK(status) \
    do { \
        if ((status) != CL_SUCCESS) { \
            fprintf(stderr, "launcher: error on line %d\n", __LINE__); \
            exit(1); \
        } \
    } while (0)

int main(int argc, char **argv)
{
    static char text[1 << 16];
    FILE *file = argc > FIRST_KERNEL && argc <= FIRST_KERNEL + MAX_KERNELS ? fopen(argv[1], "rb") : NULL;
    if (!file || !fread(text, 1, sizeof text - 1, file))
        return 2;
    size_t side = strtoul(argv[2], NULL, 10), local = strtoul(argv[3], NULL, 10);
    size_t bytes = side * side * 2 * sizeof(cl_int);
    cl_int n = atoi(argv[4]), status;

    cl_platform_id platform;
    cl_device_id devices[MAX_KERNELS];
    cl_uint boards;
    CHECK(clGetPlatformIDs(1, &platform, NULL));
    CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, MAX_KERNELS, devices, &boards));
    cl_context context = clCreateContext(NULL, boards, devices, NULL, NULL, &status);
    CHECK(status);
    cl_program program = clCreateProgramWithSource(context, 1, (const char *[]){text}, NULL, &status);
    CHECK(clBuildProgram(program, 0, NULL, "", NULL, NULL));
    cl_int *values = calloc(1, bytes);
    cl_mem out = clCreateBuffer(context, CL_MEM_READ_WRITE, bytes, NULL, &status);
    CHECK(status);

    cl_command_queue queues[MAX_KERNELS];
    for (int i = 0; i < argc - FIRST_KERNEL; i++) {
        queues[i] = clCreateCommandQueue(context, devices[i % boards], 0, &status);
        if (i == 0)
            CHECK(clEnqueueWriteBuffer(queues[0], out, CL_TRUE, 0, bytes, values, 0, NULL, NULL));
        cl_kernel kernel = clCreateKernel(program, argv[FIRST_KERNEL + i], &status);
        CHECK(status);
        CHECK(clSetKernelArg(kernel, 0, sizeof out, &out));
        CHECK(clSetKernelArg(kernel, 1, sizeof n, &n));
        CHECK(clEnqueueNDRangeKernel(queues[i], kernel, 2, NULL, (size_t[]){side, side}, (size_t[]){local, local}, 0,
                                     NULL, NULL));
        CHECK(clFlush(queues[i]));
    }
    for (int i = 0; i < argc - FIRST_KERNEL; i++)
        CHECK(clFinish(queues[i]));
    CHECK(clEnqueueReadBuffer(queues[0], out, CL_TRUE, 0, bytes, values, 0, NULL, NULL));

    if (strcmp(argv[5], "crash") == 0)
        raise(SIGKILL);
    for (size_t i = 0; strcmp(argv[5], "print") == 0 && i < side * side; i++)
        printf("%zu,%zu,%d,%d\n", i % side, i / side, values[2 * i], values[2 * i + 1]);
    return 0;
}
