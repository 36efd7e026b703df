// A host in the style of the vendor's examples, built with the SDK's copy of their helpers.
#include "AOCLUtils/aocl_utils.h"

using namespace aocl_utils;

void cleanup() { puts("cleaned up"); }

int main(int argc, char **argv) {
    Options options(argc, argv);
    cl_uint count;
    scoped_array<cl_device_id> devices;
    devices.reset(getDevices(findPlatform("ALTERA"), CL_DEVICE_TYPE_ALL, &count));
    cl_int status;
    cl_context context = clCreateContext(NULL, count, devices, &oclContextCallback, NULL, &status);
    checkError(status, "no context");
    const std::string image = getBoardBinaryFile(options.getNonOption(0).c_str(), devices[0]);
    createProgramFromBinary(context, image.c_str(), devices, count);
    scoped_aligned_ptr<int> data(count);
    data[0] = options.get<int>("n");
    printf("%u %d %d %d\n", count, data[0], options.get<bool>("fast"), int(size_t(data.get()) % 64));
}
