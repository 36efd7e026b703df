/* Platforms, devices, contexts, queues and handles. */
#include "host.h"

static void identity(void)
{
    unsigned major, minor;
    char space;
    EXPECT(sscanf(TEXT(clGetPlatformInfo, platform, CL_PLATFORM_VERSION), "OpenCL %u.%u%c", &major, &minor, &space), 3);
    ASSERT(major == 1 && minor == 2 && space == ' ');
    const char *name = TEXT(clGetPlatformInfo, platform, CL_PLATFORM_NAME);
    ASSERT(strstr(name, "aoclsim") == name && strlen(name) < 128);
    ASSERT(strstr(name, "Intel(R) FPGA SDK for OpenCL(TM)") && strstr(name, "Altera SDK for OpenCL"));
    ASSERT(strstr(name, "Intel(R) FPGA Emulation Platform for OpenCL(TM)"));
    ASSERT(!strncmp(TEXT(clGetDeviceInfo, device, CL_DEVICE_NAME), "p385a_sch_ax115 : ", 18));
    EXPECT(INFO(cl_device_type, clGetDeviceInfo, device, CL_DEVICE_TYPE), CL_DEVICE_TYPE_ACCELERATOR);
    ASSERT(INFO(cl_device_fp_config, clGetDeviceInfo, device, CL_DEVICE_DOUBLE_FP_CONFIG) & CL_FP_FMA);

    cl_uint count = 9;
    EXPECT(clGetDeviceIDs(platform, CL_DEVICE_TYPE_GPU, 0, NULL, &count), CL_DEVICE_NOT_FOUND);
    EXPECT(count, 0);
    EXPECT(clGetDeviceIDs(platform, 1 << 10, 0, NULL, &count), CL_INVALID_DEVICE_TYPE);
    EXPECT(clGetDeviceInfo(device, CL_DEVICE_NAME, 3, &count, NULL), CL_INVALID_VALUE);
    EXPECT(clGetDeviceInfo(device, 0x7777, 0, NULL, NULL), CL_INVALID_VALUE);
}

static void gpu(void)
{
    OK(clReleaseContext(MAKE(clCreateContextFromType, NULL, CL_DEVICE_TYPE_GPU, NULL, NULL)));
    REFUSED(CL_DEVICE_NOT_FOUND, clCreateContextFromType, NULL, CL_DEVICE_TYPE_ACCELERATOR, NULL, NULL);
}

static void handles(void)
{
    cl_mem buffer = counting_buffer(4);
    OK(clRetainMemObject(buffer));
    EXPECT(INFO(cl_uint, clGetMemObjectInfo, buffer, CL_MEM_REFERENCE_COUNT), 2);
    EXPECT(clRetainKernel((cl_kernel)buffer), CL_INVALID_KERNEL);
    OK(clReleaseMemObject(buffer));
    OK(clReleaseMemObject(buffer));
    counting_buffer(4);
    EXPECT(clReleaseMemObject(buffer), CL_INVALID_MEM_OBJECT);

    /* A queue keeps its context usable. */
    OK(clReleaseContext(context));
    EXPECT(INFO(cl_context, clGetCommandQueueInfo, queue, CL_QUEUE_CONTEXT), context);
    EXPECT(int_at(queue, counting_buffer(4), 3), 3);

    cl_context other = MAKE(clCreateContext, NULL, 1, &device, NULL, NULL);
    cl_event foreign = MAKE(clCreateUserEvent, other);
    int value;
    buffer = MAKE(clCreateBuffer, other, 0, 4, NULL);
    EXPECT(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 4, &value, NO_EVENTS), CL_INVALID_CONTEXT);
    EXPECT(clEnqueueMarkerWithWaitList(queue, 1, &foreign, NULL), CL_INVALID_CONTEXT);
    EXPECT(clEnqueueMarkerWithWaitList(queue, 0, &foreign, NULL), CL_INVALID_EVENT_WAIT_LIST);
    EXPECT(clEnqueueMarkerWithWaitList(queue, 1, (cl_event *)&buffer, NULL), CL_INVALID_EVENT_WAIT_LIST);
}

static void properties(void)
{
    const cl_context_properties ours = (cl_context_properties)platform;
    const cl_context_properties twice[] = {CL_CONTEXT_PLATFORM, ours, CL_CONTEXT_PLATFORM, ours, 0};
    REFUSED(CL_INVALID_PROPERTY, clCreateContext, twice, 1, &device, NULL, NULL);
    cl_context with = MAKE(clCreateContext, twice + 2, 1, &device, NULL, NULL);
    typedef struct { cl_context_properties list[3]; } three;
    EXPECT(INFO(three, clGetContextInfo, with, CL_CONTEXT_PROPERTIES).list[1], ours);

    const cl_queue_properties profiled[] = {CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE, 0};
    const cl_queue_properties on_device[] = {CL_QUEUE_PROPERTIES, CL_QUEUE_ON_DEVICE | 1, 0};
    cl_command_queue made = MAKE(clCreateCommandQueueWithProperties, context, device, profiled);
    EXPECT(INFO(cl_ulong, clGetCommandQueueInfo, made, CL_QUEUE_PROPERTIES), CL_QUEUE_PROFILING_ENABLE);
    REFUSED(CL_INVALID_QUEUE_PROPERTIES, clCreateCommandQueueWithProperties, context, device, on_device);
    REFUSED(CL_INVALID_VALUE, clCreateCommandQueue, context, device, 1 << 9);
}

static void unsupported(void)
{
    const cl_image_format format = {CL_RGBA, CL_FLOAT};
    const cl_device_partition_property equally[] = {CL_DEVICE_PARTITION_EQUALLY, 1, 0};
    cl_uint count = 9;
    EXPECT(INFO(cl_bool, clGetDeviceInfo, device, CL_DEVICE_IMAGE_SUPPORT), CL_FALSE);
    REFUSED(CL_INVALID_OPERATION, clCreateImage2D, context, 0, &format, 4, 4, 0, NULL);
    REFUSED(CL_INVALID_OPERATION, clCreateSampler, context, CL_FALSE, CL_ADDRESS_NONE, CL_FILTER_NEAREST);
    OK(clGetSupportedImageFormats(context, 0, CL_MEM_OBJECT_IMAGE2D, 0, NULL, &count));
    EXPECT(count, 0);
    EXPECT(clCreateSubDevices(device, equally, 0, NULL, &count), CL_INVALID_VALUE);
}

static char order[4];

static void note_buffer(cl_mem buffer, void *unused)
{
    (void)buffer, (void)unused;
    strcat(order, "b");
}

static void note_context(cl_context gone, void *other)
{
    (void)gone;
    strcat(order, "c");
    OK(clReleaseMemObject(other));
}

static void context_goes_last(void)
{
    cl_context own = MAKE(clCreateContext, NULL, 1, &device, NULL, NULL);
    cl_mem buffer = MAKE(clCreateBuffer, own, 0, 4, NULL);
    OK(clSetContextDestructorCallback(own, note_context, counting_buffer(1)));
    OK(clSetMemObjectDestructorCallback(buffer, note_buffer, NULL));
    OK(clReleaseContext(own));
    OK(clReleaseMemObject(buffer));
    ASSERT(!strcmp(order, "bc"));
}

MAIN(CASE(identity), CASE(gpu), CASE(handles), CASE(properties), CASE(unsupported), CASE(context_goes_last))
