/* An ordinary OpenCL host, for Intel's runtime on two simulated boards: intel MATMUL.aocx INTEL.aocx */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REQUIRE(condition) \
    ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(1)))
#define CHECK(call) REQUIRE((call) == CL_SUCCESS)
#define ARG(kernel, index, value) CHECK(clSetKernelArg(kernel, index, sizeof(value), &(value)))

enum { BOARDS = 2, PRINTING_ITEMS = 5000 };

static cl_device_id devices[BOARDS];
static cl_context context;
static cl_int error;

static void CL_CALLBACK complain(const char *message, const void *data, size_t size, void *user)
{
    (void)data, (void)size, (void)user;
    fprintf(stderr, "runtime: %s\n", message);
}

static cl_program load(const char *path)
{
    static unsigned char image[16 << 20];
    FILE *file = fopen(path, "rb");
    REQUIRE(file);
    size_t size = fread(image, 1, sizeof image, file), sizes[BOARDS] = {size, size};
    fclose(file);
    const unsigned char *images[BOARDS] = {image, image};
    cl_program program = clCreateProgramWithBinary(context, BOARDS, devices, sizes, images, NULL, &error);
    CHECK(error);
    CHECK(clBuildProgram(program, 0, NULL, "", NULL, NULL));
    return program;
}

static cl_kernel kernel_of(cl_program program, const char *name)
{
    cl_kernel kernel = clCreateKernel(program, name, &error);
    CHECK(error);
    return kernel;
}

static cl_mem buffer_of(void *data, size_t size)
{
    cl_mem buffer = clCreateBuffer(context, data ? CL_MEM_COPY_HOST_PTR : 0, size, data, &error);
    CHECK(error);
    return buffer;
}

static void read_and_release(cl_command_queue queue, cl_mem buffer, void *data, size_t size)
{
    CHECK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, size, data, 0, NULL, NULL));
    CHECK(clReleaseMemObject(buffer));
}

static void matmul(cl_command_queue queue, cl_program program)
{
    enum { ROWS = 21, DEPTH = 35, COLUMNS = 40 };
    static float a[ROWS][DEPTH], b[DEPTH][COLUMNS], c[ROWS][COLUMNS];
    for (int k = 0; k < DEPTH; k++) {
        for (int y = 0; y < ROWS; y++) a[y][k] = rand() % 8;
        for (int x = 0; x < COLUMNS; x++) b[k][x] = rand() % 8;
    }
    cl_mem buffers[] = {buffer_of(a, sizeof a), buffer_of(b, sizeof b), buffer_of(NULL, sizeof c)};
    cl_int sizes[] = {ROWS, DEPTH, COLUMNS};
    cl_kernel kernel = kernel_of(program, "matmul");
    for (int i = 0; i < 3; i++) {
        ARG(kernel, i, buffers[i]);
        ARG(kernel, 3 + i, sizes[i]);
    }
    CHECK(clEnqueueNDRangeKernel(queue, kernel, 2, NULL, (size_t[]){48, 32}, (size_t[]){16, 16}, 0, NULL, NULL));
    read_and_release(queue, buffers[2], c, sizeof c);
    for (int y = 0; y < ROWS; y++)
        for (int x = 0; x < COLUMNS; x++) {
            float sum = 0;
            for (int k = 0; k < DEPTH; k++) sum += a[y][k] * b[k][x];
            REQUIRE(c[y][x] == sum);
        }
    CHECK(clReleaseMemObject(buffers[0]) | clReleaseMemObject(buffers[1]) | clReleaseKernel(kernel));
}

static void maxpool(cl_command_queue queue, cl_program program)
{
    enum { PLANES = 3, SIDE = 14, HALF = SIDE / 2 };
    static float in[PLANES][SIDE * SIDE], out[PLANES][HALF][HALF];
    static cl_int where[PLANES][HALF][HALF];
    for (int plane = 0; plane < PLANES; plane++)
        for (int i = 0; i < SIDE * SIDE; i++) in[plane][i] = rand() % 1000;
    cl_mem buffers[] = {buffer_of(in, sizeof in), buffer_of(NULL, sizeof out), buffer_of(NULL, sizeof where)};
    cl_int shape[] = {SIDE, SIDE, 2, 2, 0};
    cl_kernel kernel = kernel_of(program, "maxpool");
    for (int i = 0; i < 3; i++) ARG(kernel, i, buffers[i]);
    for (int i = 0; i < 5; i++) ARG(kernel, 3 + i, shape[i]);
    CHECK(clEnqueueNDRangeKernel(queue, kernel, 3, NULL, (size_t[]){HALF, HALF, PLANES}, NULL, 0, NULL, NULL));
    read_and_release(queue, buffers[1], out, sizeof out);
    read_and_release(queue, buffers[2], where, sizeof where);
    for (int plane = 0; plane < PLANES; plane++)
        for (int y = 0; y < HALF; y++)
            for (int x = 0; x < HALF; x++) {
                int best = 2 * y * SIDE + 2 * x, corner = best;
                for (int i = 1; i < 4; i++) {
                    int at = corner + i / 2 * SIDE + i % 2;
                    best = in[plane][at] > in[plane][best] ? at : best;
                }
                REQUIRE(where[plane][y][x] == best && out[plane][y][x] == in[plane][best]);
            }
    CHECK(clReleaseMemObject(buffers[0]) | clReleaseKernel(kernel));
}

/* Fills the runtime's printf buffer more than twice. The test checks the lines. */
static void print(cl_command_queue queue, cl_program program, cl_int board)
{
    cl_kernel kernel = kernel_of(program, "report");
    ARG(kernel, 0, board);
    CHECK(clSetKernelArg(kernel, 1, sizeof(cl_mem), NULL));
    CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, (size_t[]){PRINTING_ITEMS}, (size_t[]){50}, 0, NULL, NULL));
    CHECK(clFinish(queue) | clReleaseKernel(kernel));
}

static void mixed_arguments(cl_command_queue queue, cl_program program)
{
    cl_long out[12], l = 1ll << 40;
    cl_char c = -3;
    cl_short s = 5000;
    cl_float4 f = {{1, 2, 3, 70000}};
    cl_mem buffer = buffer_of(NULL, sizeof out);
    cl_kernel kernel = kernel_of(program, "mixed");
    ARG(kernel, 0, c);
    ARG(kernel, 1, l);
    CHECK(clSetKernelArg(kernel, 2, 16, NULL) | clSetKernelArg(kernel, 3, 16, NULL));
    ARG(kernel, 4, s);
    ARG(kernel, 5, buffer);
    ARG(kernel, 6, f);
    CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, (size_t[]){4}, (size_t[]){8}, (size_t[]){4}, 0, NULL, NULL));
    read_and_release(queue, buffer, out, sizeof out);
    for (int i = 4; i < 12; i++) REQUIRE(out[i] == c + l + s + 70000 + 111 * (3 - i % 4));
    CHECK(clReleaseKernel(kernel));
}

static void bump(cl_command_queue queue, cl_program program, cl_mem counter, int times)
{
    cl_kernel kernel = kernel_of(program, "bump");
    ARG(kernel, 0, counter);
    while (times--) CHECK(clEnqueueTask(queue, kernel, 0, NULL, NULL));
    CHECK(clFinish(queue) | clReleaseKernel(kernel));
}

/* The runtime gives every row the same operation. */
static void rectangles(cl_command_queue queue)
{
    enum { SIDE = 32 };
    unsigned char in[SIDE][SIDE], out[SIDE][SIDE];
    cl_mem one = buffer_of(NULL, sizeof in), other = buffer_of(NULL, sizeof in);
    size_t zero[] = {0, 0, 0}, corner[] = {3, 5, 0}, region[] = {17, 20, 1};
    for (int round = 0; round < 20; round++) {
        for (int i = 0; i < SIDE * SIDE; i++) in[i / SIDE][i % SIDE] = rand();
        CHECK(clEnqueueWriteBufferRect(queue, one, CL_FALSE, corner, zero, region, SIDE, 0, SIDE, 0, in, 0, NULL, NULL));
        CHECK(clEnqueueCopyBufferRect(queue, one, other, corner, zero, region, SIDE, 0, SIDE, 0, 0, NULL, NULL));
        CHECK(clEnqueueReadBufferRect(queue, other, CL_TRUE, zero, zero, region, SIDE, 0, SIDE, 0, out, 0, NULL, NULL));
        for (size_t y = 0; y < region[1]; y++) REQUIRE(memcmp(in[y], out[y], region[0]) == 0);
    }
    CHECK(clReleaseMemObject(one) | clReleaseMemObject(other));
}

int main(int argc, char **argv)
{
    REQUIRE(argc == 3);
    cl_platform_id platform;
    char name[256];
    CHECK(clGetPlatformIDs(1, &platform, NULL));
    CHECK(clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof name, name, NULL));
    REQUIRE(strcmp(name, "Intel(R) FPGA SDK for OpenCL(TM)") == 0);
    cl_uint count;
    CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, BOARDS, devices, &count));
    REQUIRE(count == BOARDS);
    /* With no context, this opens and closes the board. */
    CHECK(clGetDeviceInfo(devices[1], CL_DEVICE_NAME, sizeof name, name, NULL));
    REQUIRE(strstr(name, "(acl1)"));

    context = clCreateContext(NULL, BOARDS, devices, complain, NULL, &error);
    CHECK(error);
    cl_program first = load(argv[1]), second = load(argv[2]);
    cl_int bumps = 0;
    cl_mem counter = buffer_of(&bumps, sizeof bumps);
    for (int board = 0; board < BOARDS; board++) {
        cl_command_queue queue = clCreateCommandQueue(context, devices[board], 0, &error);
        CHECK(error);
        /* The counter stays on the board while its image changes back and forth, and then moves to the next board. */
        for (int round = 0; round < 2; round++) {
            matmul(queue, first);
            maxpool(queue, second);
            mixed_arguments(queue, second);
            bump(queue, second, counter, 300);
        }
        print(queue, second, board);
        rectangles(queue);
        CHECK(clEnqueueReadBuffer(queue, counter, CL_TRUE, 0, sizeof bumps, &bumps, 0, NULL, NULL));
        REQUIRE(bumps == 600 * (board + 1));
        CHECK(clReleaseCommandQueue(queue));
    }
    /* Half of all runs exit with the context open, as many hosts do. */
    if (getenv("RELEASE_ALL"))
        CHECK(clReleaseMemObject(counter) | clReleaseProgram(first) | clReleaseProgram(second) | clReleaseContext(context));
    return 0;
}
