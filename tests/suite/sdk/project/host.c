/* Loads an image, and prints what its kernel step_up makes of 1, 2, 3, 4. */
#include <CL/opencl.h>
#include <stdio.h>
#include <stdlib.h>

_Static_assert(CL_MEM_BANK_2_ALTERA == CL_CHANNEL_2_INTELFPGA && CL_CHANNEL_2_INTELFPGA == 2 << 16, "bank flags");

static void check(cl_int status, const char *call) {
    if (status != CL_SUCCESS) {
        printf("%s: %d\n", call, status);
        exit(3);
    }
}

int main(int argc, char **argv) {
    static unsigned char image[1 << 22];
    FILE *file = argc == 2 ? fopen(argv[1], "rb") : NULL;
    check(file ? CL_SUCCESS : CL_INVALID_VALUE, "fopen");
    const size_t size = fread(image, 1, sizeof image, file);
    const unsigned char *images[] = {image};

    cl_int status, x[] = {1, 2, 3, 4}, n = 4;
    cl_platform_id platform;
    cl_device_id device;
    check(clGetPlatformIDs(1, &platform, NULL), "clGetPlatformIDs");
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ACCELERATOR, 1, &device, NULL), "clGetDeviceIDs");
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    check(status, "clCreateContext");
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, &status);
    cl_program program = clCreateProgramWithBinary(context, 1, &device, &size, images, NULL, &status);
    check(status, "clCreateProgramWithBinary");
    check(clBuildProgram(program, 0, NULL, "", NULL, NULL), "clBuildProgram");
    cl_kernel kernel = clCreateKernel(program, "step_up", &status);
    check(status, "clCreateKernel");
    cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR | CL_MEM_BANK_2_ALTERA, sizeof x, x, &status);
    check(status, "clCreateBuffer");
    check(clSetKernelArg(kernel, 0, sizeof buffer, &buffer), "clSetKernelArg");
    check(clSetKernelArg(kernel, 1, sizeof n, &n), "clSetKernelArg");
    check(clEnqueueTask(queue, kernel, 0, NULL, NULL), "clEnqueueTask");
    check(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof x, x, 0, NULL, NULL), "clEnqueueReadBuffer");
    check(clGetBoardExtensionFunctionAddressIntelFPGA("aocl_mmd_get_info", device) ? 0 : -1, "board extension");
    printf("%d %d %d %d\n", x[0], x[1], x[2], x[3]);
    return 0;
}
