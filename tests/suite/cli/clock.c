/* Prints, in seconds: a kernel's event time, the same launch by two wall clocks, and a 20 ms timed wait after it. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <semaphore.h>
#include <stdio.h>
#include <sys/time.h>
#include <time.h>

static double monotonic(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_RAW, &now);
    return now.tv_sec + now.tv_nsec * 1e-9;
}

static double time_of_day(void) {
    struct timeval now;
    gettimeofday(&now, NULL);
    return now.tv_sec + now.tv_usec * 1e-6;
}

int main(void) {
    const char *source = "kernel void slow(global float *x) {"
                         "  float y = *x; for (int i = 0; i < 20000000; i++) y = y * y - 1; *x = y; }";
    cl_platform_id platform;
    cl_device_id device;
    cl_event event;
    cl_ulong start, end;
    cl_float zero = 0;
    clGetPlatformIDs(1, &platform, NULL);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    clBuildProgram(program, 0, NULL, "", NULL, NULL);
    cl_kernel kernel = clCreateKernel(program, "slow", NULL);
    cl_mem x = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof zero, &zero, NULL);
    clSetKernelArg(kernel, 0, sizeof x, &x);

    double by_monotonic = -monotonic(), by_day = -time_of_day();
    if (clEnqueueTask(queue, kernel, 0, NULL, &event) != CL_SUCCESS || clFinish(queue) != CL_SUCCESS)
        return 1;
    by_monotonic += monotonic();
    by_day += time_of_day();
    clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL);
    clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL);

    sem_t never;
    struct timespec deadline;
    double waited = -monotonic();
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_nsec += 20000000;
    deadline.tv_sec += deadline.tv_nsec / 1000000000;
    deadline.tv_nsec %= 1000000000;
    sem_init(&never, 0, 0);
    sem_timedwait(&never, &deadline);
    waited += monotonic();
    printf("%f %f %f %f\n", (end - start) * 1e-9, by_monotonic, by_day, waited);
    return 0;
}
