/* Pipes, host pipes, and the host's part in finding a deadlock. */
#include "host.h"

enum { PIPE_FULL = -1111, PIPE_EMPTY = -1112 };

static cl_kernel kernel_with(const char *name, cl_mem first, cl_mem second, int count)
{
    static cl_program program;
    if (!program)
        program = build("#define BLOCKING __attribute__((blocking))\n"
                        "#define HOST __attribute__((intel_host_accessible, blocking))\n"
                        "kernel void produce(global int *in, write_only pipe int BLOCKING out, int count) {\n"
                        "    for (int i = 0; i < count; i++) { int x = in[i]; write_pipe(out, &x); }\n"
                        "}\n"
                        "kernel void consume(read_only pipe int BLOCKING in, global int *sum, int count) {\n"
                        "    for (int i = 0; i < count; i++) { int x; read_pipe(in, &x); *sum += x; }\n"
                        "}\n"
                        "kernel void negate(read_only pipe int HOST down, write_only pipe int HOST up, int count) {\n"
                        "    for (int i = 0; i < count; i++) {\n"
                        "        int x; read_pipe(down, &x); x = -x; write_pipe(up, &x);\n"
                        "    }\n"
                        "}\n");
    cl_kernel kernel = MAKE(clCreateKernel, program, name);
    ARG(kernel, 0, first);
    ARG(kernel, 1, second);
    ARG(kernel, 2, count);
    return kernel;
}

static cl_mem sum;
static cl_kernel produce, consume;

static void make_pair(void)
{
    cl_mem pipe = MAKE(clCreatePipe, context, 0, sizeof(int), 4, NULL);
    sum = counting_buffer(1);
    produce = kernel_with("produce", counting_buffer(100), pipe, 100);
    consume = kernel_with("consume", pipe, sum, 100);
}

static void between_kernels(void)
{
    cl_event events[2];
    make_pair();
    OK(clEnqueueTask(queue, consume, 0, NULL, &events[0]));
    OK(clEnqueueTask(new_queue(device, 0), produce, 0, NULL, &events[1]));
    EXPECT(int_at(queue, sum, 0), 4950);
    ASSERT(started(events[0]) < ended(events[1]) && started(events[1]) < ended(events[0]));
    cl_mem wide = MAKE(clCreatePipe, context, 0, 8, 4, NULL);
    EXPECT(clSetKernelArg(consume, 0, sizeof wide, &wide), CL_INVALID_ARG_VALUE);
    EXPECT(clSetKernelArg(consume, 0, sizeof sum, &sum), CL_INVALID_MEM_OBJECT);
}

static void *jam(void *unused)
{
    cl_event events[2];
    OK(clEnqueueTask(queue, produce, 0, NULL, &events[0]));
    OK(clEnqueueTask(queue, consume, 0, NULL, &events[1]));
    OK(clFinish(queue));
    ASSERT(status_of(events[0]) < 0 && status_of(events[1]) < 0);
    return unused;
}

/* The main thread has used the API, and now waits only for the thread that is stuck. */
static void queued_behind(void)
{
    pthread_t thread;
    make_pair();
    EXPECT(pthread_create(&thread, NULL, jam, NULL), 0);
    EXPECT(pthread_join(thread, NULL), 0);
    puts("alive");
}

static pthread_barrier_t told;

static void tell_of_failure(cl_event event, cl_int status, void *unused)
{
    (void)event, (void)unused;
    ASSERT(status < 0);
    pthread_barrier_wait(&told);
}

/* The host waits only for a callback. */
static void never_launched(void)
{
    cl_event event;
    make_pair();
    EXPECT(pthread_barrier_init(&told, NULL, 2), 0);
    OK(clEnqueueTask(queue, consume, 0, NULL, &event));
    OK(clSetEventCallback(event, CL_COMPLETE, tell_of_failure, NULL));
    OK(clFlush(queue));
    pthread_barrier_wait(&told);
    puts("alive");
}

static void polling_a_jam(void)
{
    cl_event event;
    make_pair();
    OK(clEnqueueTask(queue, consume, 0, NULL, &event));
    for (int i = 0; i < 6; i++, usleep(50000)) EXPECT(status_of(event), CL_RUNNING);
    OK(clEnqueueTask(new_queue(device, 0), produce, NO_EVENTS));
    EXPECT(int_at(queue, sum, 0), 4950);
}

static void *poll_for_ever(void *unused)
{
    cl_event event;
    OK(clEnqueueTask(queue, consume, 0, NULL, &event));
    OK(clFlush(queue));
    while (status_of(event) >= 0) usleep(1000);
    return unused;
}

static void only_polling(void)
{
    pthread_t thread;
    make_pair();
    EXPECT(pthread_create(&thread, NULL, poll_for_ever, NULL), 0);
    if (!strcmp(parameter, "beside_a_wait")) {
        cl_command_queue own = new_queue(device, 0);
        OK(clEnqueueTask(own, consume, NO_EVENTS));
        OK(clFinish(own));
    }
    EXPECT(pthread_join(thread, NULL), 0);
    puts("alive");
}

static void *consume_all(void *unused)
{
    OK(clEnqueueTask(queue, consume, NO_EVENTS));
    EXPECT(int_at(queue, sum, 0), 4950);
    return unused;
}

/* A thread that uses the API and is not waiting may yet launch the partner. */
static void late_partner(void)
{
    pthread_t thread;
    make_pair();
    EXPECT(pthread_create(&thread, NULL, consume_all, NULL), 0);
    usleep(400000);
    OK(clEnqueueTask(new_queue(device, 0), produce, NO_EVENTS));
    EXPECT(pthread_join(thread, NULL), 0);
}

#define EXTENSION(result, name, ...) \
    result (*name)(__VA_ARGS__) = clGetExtensionFunctionAddressForPlatform(platform, #name); \
    ASSERT(name)

static void host_pipes(void)
{
    EXTENSION(cl_int, clReadPipeIntelFPGA, cl_mem, void *);
    EXTENSION(cl_int, clWritePipeIntelFPGA, cl_mem, void *);
    EXTENSION(int *, clMapHostPipeIntelFPGA, cl_mem, cl_map_flags, size_t, size_t *, cl_int *);
    EXTENSION(cl_int, clUnmapHostPipeIntelFPGA, cl_mem, void *, size_t, size_t *);
    cl_mem down = MAKE(clCreatePipe, context, CL_MEM_HOST_WRITE_ONLY, sizeof(int), 8, NULL);
    cl_mem up = MAKE(clCreatePipe, context, CL_MEM_HOST_READ_ONLY, sizeof(int), 8, NULL);

    int sent = 0, received = 0, value;
    for (; sent < 8; sent++) OK(clWritePipeIntelFPGA(down, &sent));
    EXPECT(clWritePipeIntelFPGA(down, &sent), PIPE_FULL);
    EXPECT(clReadPipeIntelFPGA(up, &value), PIPE_EMPTY);
    OK(clEnqueueTask(queue, kernel_with("negate", down, up, 104), NO_EVENTS));
    while (received < 100) {
        if (sent < 100 && clWritePipeIntelFPGA(down, &sent) == CL_SUCCESS) sent++;
        if (clReadPipeIntelFPGA(up, &value) == CL_SUCCESS) EXPECT(value, -received++);
    }

    size_t size;
    int *packets = MAKE(clMapHostPipeIntelFPGA, down, 0, 16, &size);
    EXPECT(size, 16);
    for (int i = 0; i < 4; i++) packets[i] = 200 + i;
    OK(clUnmapHostPipeIntelFPGA(down, packets, size, NULL));
    OK(clFinish(queue));
    packets = MAKE(clMapHostPipeIntelFPGA, up, 0, 32, &size);
    ASSERT(size == 16 && packets[3] == -203);
}

static void released_host_pipes(void)
{
    EXTENSION(cl_int, clWritePipeIntelFPGA, cl_mem, void *);
    cl_mem down = MAKE(clCreatePipe, context, CL_MEM_HOST_WRITE_ONLY, sizeof(int), 8, NULL);
    cl_mem up = MAKE(clCreatePipe, context, CL_MEM_HOST_READ_ONLY, sizeof(int), 8, NULL);
    cl_event gate = MAKE(clCreateUserEvent, context), event;
    for (int i = 0; i < 8; i++) OK(clWritePipeIntelFPGA(down, &i));
    OK(clEnqueueTask(queue, kernel_with("negate", down, up, 8), 1, &gate, &event));
    OK(clReleaseMemObject(down));
    OK(clReleaseMemObject(up));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clWaitForEvents(1, &event));
}

MAIN(CASE(between_kernels), CASE(queued_behind), CASE(never_launched), CASE(polling_a_jam), CASE(late_partner),
     CASE(only_polling), CASE(host_pipes), CASE(released_host_pipes))
