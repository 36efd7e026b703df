/* What the hosts of the language tests share: one device, programs built from text, and seeded random numbers. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define MUST(call) must(call, #call)

static cl_device_id device;
static cl_context context;
static cl_command_queue queue;

static inline void must(cl_int status, const char *what)
{
    if (status != CL_SUCCESS) {
        fprintf(stderr, "%s gave %d\n", what, status);
        exit(1);
    }
}

static inline cl_command_queue new_queue(void)
{
    cl_int status;
    cl_command_queue made = clCreateCommandQueue(context, device, 0, &status);
    must(status, "clCreateCommandQueue");
    return made;
}

static inline void open_device(void)
{
    cl_platform_id platform;
    cl_int status;
    MUST(clGetPlatformIDs(1, &platform, NULL));
    MUST(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    must(status, "clCreateContext");
    queue = new_queue();
}

static inline cl_program build(const char *source, const char *options)
{
    cl_int status;
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &status);
    must(status, "clCreateProgramWithSource");
    MUST(clBuildProgram(program, 1, &device, options, NULL, NULL));
    return program;
}

static inline cl_mem buffer_of(void *contents, size_t bytes)
{
    cl_int status;
    cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, bytes, contents, &status);
    must(status, "clCreateBuffer");
    return buffer;
}

/* Runs a kernel whose two arguments are its input and its output. */
static inline void transform(cl_program program, const char *name, size_t items, void *in, size_t in_bytes, void *out,
                             size_t out_bytes)
{
    cl_int status;
    cl_kernel kernel = clCreateKernel(program, name, &status);
    must(status, name);
    cl_mem buffers[] = {buffer_of(in, in_bytes), buffer_of(out, out_bytes)};
    for (cl_uint i = 0; i < 2; i++)
        MUST(clSetKernelArg(kernel, i, sizeof(cl_mem), &buffers[i]));
    MUST(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, NULL, 0, NULL, NULL));
    MUST(clEnqueueReadBuffer(queue, buffers[1], CL_TRUE, 0, out_bytes, out, 0, NULL, NULL));
    for (cl_uint i = 0; i < 2; i++)
        MUST(clReleaseMemObject(buffers[i]));
    MUST(clReleaseKernel(kernel));
}

static char generated[1 << 20];

/* Appends to the generated source. */
__attribute__((format(printf, 1, 2))) static inline void emit(const char *format, ...)
{
    static size_t used;
    va_list values;
    va_start(values, format);
    used += vsnprintf(generated + used, sizeof generated - used, format, values);
    va_end(values);
    if (used >= sizeof generated)
        abort();
}

/* Marsaglia's xorshift. */
static inline uint64_t random_bits(void)
{
    static uint64_t state = 88172645463325252u;
    state ^= state << 13;
    state ^= state >> 7;
    return state ^= state << 17;
}
