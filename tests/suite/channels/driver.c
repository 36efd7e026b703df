// A host that does what its arguments say, so that a test is a kernel and a line of commands.
//
//     driver FILE.cl 'COMMAND; COMMAND; ...'
//
//     buffer NAME COUNT       ints 0, 1, 2, ...
//     readonly NAME COUNT     the same, as CL_MEM_READ_ONLY
//     blank NAME COUNT        ints that nothing has written
//     pipe NAME COUNT         a pipe of ints
//     run KERNEL ARG...       an ARG is a name, a number, null, local=BYTES, or one of queue=N, global=N and group=N
//     finish                  prints "KERNEL ok START END" or "KERNEL failed" for each launch so far
//     print NAME              prints "NAME 0 1 2 ..."
//     set NAME VALUE          writes the first int, on the queue that print uses
//     sleep MILLISECONDS

#define CL_TARGET_OPENCL_VERSION 200
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST = 64, QUEUES = 8 };

static cl_context context;
static cl_program program;
static cl_command_queue queues[QUEUES];
static struct object { const char *name; cl_mem memory; size_t count; } objects[MOST];
static struct launch { const char *kernel; cl_event event; } launches[MOST];
static int object_count, launch_count;

static void check(cl_int status, const char *what)
{
    if (status != CL_SUCCESS) {
        fprintf(stderr, "driver: %s: OpenCL error %d\n", what, status);
        exit(3);
    }
}

static void build(const char *path)
{
    static char text[1 << 16];
    cl_platform_id platform;
    cl_device_id device;
    cl_int status;
    check(clGetPlatformIDs(1, &platform, NULL), "platform");
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL), "device");
    context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    check(status, "context");
    for (int i = 0; i < QUEUES; i++) {
        const cl_queue_properties properties[] = {CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE, 0};
        queues[i] = clCreateCommandQueueWithProperties(context, device, properties, &status);
        check(status, "queue");
    }
    // Messages name the file, as they would for an image.
    int length = snprintf(text, sizeof text, "#line 1 \"%s\"\n", path);
    FILE *file = fopen(path, "r");
    check(!file || !fread(text + length, 1, sizeof text - 1 - (size_t)length, file), path);
    fclose(file);
    const char *source = text;
    program = clCreateProgramWithSource(context, 1, &source, NULL, &status);
    check(status, "program");
    check(clBuildProgram(program, 1, &device, getenv("BUILD_OPTIONS"), NULL, NULL), "build");
}

static char *word(void)
{
    return strtok(NULL, " ");
}

static struct object *find(const char *name)
{
    for (int i = 0; i < object_count; i++)
        if (strcmp(objects[i].name, name) == 0)
            return &objects[i];
    return NULL;
}

static void create(const char *kind)
{
    struct object *object = &objects[object_count++];
    cl_int status;
    object->name = word();
    object->count = strtoul(word(), NULL, 0);
    size_t bytes = object->count * sizeof(int);
    if (strcmp(kind, "pipe") == 0) {
        object->memory = clCreatePipe(context, 0, sizeof(int), (cl_uint)object->count, NULL, &status);
    } else if (strcmp(kind, "blank") == 0) {
        object->memory = clCreateBuffer(context, CL_MEM_READ_WRITE, bytes, NULL, &status);
    } else {
        int *values = malloc(bytes);
        for (size_t i = 0; i < object->count; i++)
            values[i] = (int)i;
        cl_mem_flags access = strcmp(kind, "readonly") == 0 ? CL_MEM_READ_ONLY : CL_MEM_READ_WRITE;
        object->memory = clCreateBuffer(context, access | CL_MEM_COPY_HOST_PTR, bytes, values, &status);
        free(values);
    }
    check(status, object->name);
}

static void run(void)
{
    struct launch *launch = &launches[launch_count++];
    size_t queue = 0, global = 1, group = 1, bytes;
    cl_uint index = 0;
    cl_int status;
    launch->kernel = word();
    cl_kernel kernel = clCreateKernel(program, launch->kernel, &status);
    check(status, launch->kernel);
    for (const char *arg; (arg = word());) {
        if (sscanf(arg, "queue=%zu", &queue) || sscanf(arg, "global=%zu", &global) || sscanf(arg, "group=%zu", &group))
            continue;
        int number = (int)strtol(arg, NULL, 0);
        if (sscanf(arg, "local=%zu", &bytes))
            status = clSetKernelArg(kernel, index, bytes, NULL);
        else if (find(arg) || strcmp(arg, "null") == 0)
            status = clSetKernelArg(kernel, index, sizeof(cl_mem), find(arg) ? &find(arg)->memory : NULL);
        else
            status = clSetKernelArg(kernel, index, sizeof number, &number);
        check(status, arg);
        index++;
    }
    check(clEnqueueNDRangeKernel(queues[queue], kernel, 1, NULL, &global, &group, 0, NULL, &launch->event), "run");
    clFlush(queues[queue]);
    clReleaseKernel(kernel);
}

static void finish(void)
{
    for (int i = 0; i < launch_count; i++) {
        cl_event event = launches[i].event;
        cl_ulong start, end;
        if (clWaitForEvents(1, &event) != CL_SUCCESS) {
            printf("%s failed\n", launches[i].kernel);
            continue;
        }
        check(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL), "start");
        check(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL), "end");
        printf("%s ok %llu %llu\n", launches[i].kernel, (unsigned long long)start, (unsigned long long)end);
    }
    launch_count = 0;
}

static void print(void)
{
    const struct object *object = find(word());
    size_t bytes = object->count * sizeof(int);
    int *values = malloc(bytes);
    check(clEnqueueReadBuffer(queues[QUEUES - 1], object->memory, CL_TRUE, 0, bytes, values, 0, NULL, NULL), "read");
    printf("%s", object->name);
    for (size_t i = 0; i < object->count; i++)
        printf(" %d", values[i]);
    printf("\n");
    free(values);
}

static void set(void)
{
    const struct object *object = find(word());
    int value = atoi(word());
    check(clEnqueueWriteBuffer(queues[QUEUES - 1], object->memory, CL_TRUE, 0, sizeof value, &value, 0, NULL, NULL), "set");
}

int main(int argc, char **argv)
{
    check(argc != 3, "usage: driver FILE.cl COMMANDS");
    build(argv[1]);
    for (char *command; (command = strsep(&argv[2], ";"));) {
        const char *verb = strtok(command, " ");
        if (strcmp(verb, "run") == 0)
            run();
        else if (strcmp(verb, "finish") == 0)
            finish();
        else if (strcmp(verb, "print") == 0)
            print();
        else if (strcmp(verb, "set") == 0)
            set();
        else if (strcmp(verb, "sleep") == 0)
            usleep(1000 * (unsigned)atoi(word()));
        else
            create(verb);
        fflush(stdout);
    }
    return 0;
}
