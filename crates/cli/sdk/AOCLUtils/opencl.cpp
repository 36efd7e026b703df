#include "AOCLUtils/opencl.h"

#include <stdarg.h>
#include <time.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <iterator>
#include <vector>

__attribute__((weak)) void cleanup() {}

namespace aocl_utils {

template <typename Query, typename Object> static std::string text(Query query, Object object, cl_uint name) {
    size_t size = 0;
    checkError(query(object, name, 0, NULL, &size), "cannot query 0x%x", name);
    std::vector<char> value(size + 1);
    checkError(query(object, name, size, value.data(), NULL), "cannot query 0x%x", name);
    return value.data();
}

void _checkError(int line, const char *file, cl_int status, const char *format, ...) {
    if (status == CL_SUCCESS)
        return;
    printf("ERROR: ");
    printError(status);
    printf("\nLocation: %s:%d\n", file, line);
    va_list arguments;
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    printf("\n");
    cleanup();
    exit(EXIT_FAILURE);
}

void printError(cl_int status) { printf("OpenCL error %d (AOCLSIM_LOG=warn shows the reason) ", status); }

void oclContextCallback(const char *message, const void *, size_t, void *) { printf("Context callback: %s\n", message); }

void *alignedMalloc(size_t size) {
    void *memory = NULL;
    return posix_memalign(&memory, 64, size) == 0 ? memory : NULL;
}

void alignedFree(void *memory) { free(memory); }

cl_platform_id findPlatform(const char *part) {
    cl_uint count = 0;
    checkError(clGetPlatformIDs(0, NULL, &count), "cannot count the platforms");
    std::vector<cl_platform_id> platforms(count);
    checkError(clGetPlatformIDs(count, platforms.data(), NULL), "cannot list the platforms");
    for (cl_platform_id platform : platforms)
        if (strcasestr(getPlatformName(platform).c_str(), part))
            return platform;
    return NULL;
}

std::string getPlatformName(cl_platform_id platform) { return text(clGetPlatformInfo, platform, CL_PLATFORM_NAME); }

std::string getDeviceName(cl_device_id device) { return text(clGetDeviceInfo, device, CL_DEVICE_NAME); }

cl_device_id *getDevices(cl_platform_id platform, cl_device_type type, cl_uint *count) {
    checkError(clGetDeviceIDs(platform, type, 0, NULL, count), "cannot count the devices");
    cl_device_id *devices = new cl_device_id[*count];
    checkError(clGetDeviceIDs(platform, type, *count, devices, NULL), "cannot list the devices");
    return devices;
}

bool setCwdToExeDir() {
    char *program = realpath("/proc/self/exe", NULL);
    if (!program)
        return false;
    strrchr(program, '/')[1] = '\0';
    bool changed = chdir(program) == 0;
    free(program);
    return changed;
}

bool fileExists(const char *path) { return access(path, R_OK) == 0; }

unsigned char *loadBinaryFile(const char *path, size_t *size) {
    std::ifstream file(path, std::ios::binary);
    if (!file)
        return NULL;
    std::vector<char> bytes((std::istreambuf_iterator<char>(file)), std::istreambuf_iterator<char>());
    unsigned char *copy = new unsigned char[bytes.size()];
    std::copy(bytes.begin(), bytes.end(), copy);
    *size = bytes.size();
    return copy;
}

std::string getBoardBinaryFile(const char *prefix, cl_device_id device) {
    std::string plain = std::string(prefix) + ".aocx";
    if (fileExists(plain.c_str()))
        return plain;
    std::string name = getDeviceName(device), version = text(clGetDeviceInfo, device, CL_DRIVER_VERSION);
    version.erase(std::remove(version.begin(), version.end(), '.'), version.end());
    std::string specific = std::string(prefix) + "_" + name.substr(0, name.find(" :")) + "_" + version + ".aocx";
    return fileExists(specific.c_str()) ? specific : plain;
}

cl_program createProgramFromBinary(cl_context context, const char *path, const cl_device_id *devices, unsigned count) {
    size_t size = 0;
    const unsigned char *image = loadBinaryFile(path, &size);
    checkError(image ? CL_SUCCESS : CL_INVALID_PROGRAM, "cannot read %s", path);
    std::vector<size_t> sizes(count, size);
    std::vector<const unsigned char *> images(count, image);
    cl_int status = CL_SUCCESS;
    cl_program program = clCreateProgramWithBinary(context, count, devices, sizes.data(), images.data(), NULL, &status);
    delete[] image;
    checkError(status, "cannot load %s", path);
    return program;
}

double getCurrentTimestamp() {
    timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + now.tv_nsec * 1e-9;
}

void waitMilliseconds(unsigned milliseconds) {
    timespec rest = {milliseconds / 1000, milliseconds % 1000 * 1000000L};
    nanosleep(&rest, NULL);
}

cl_ulong getStartEndTime(cl_event event) { return getStartEndTime(&event, 1); }

cl_ulong getStartEndTime(cl_event *events, unsigned count) {
    cl_ulong first = CL_ULONG_MAX, last = 0;
    for (unsigned i = 0; i < count; i++) {
        cl_ulong start = 0, end = 0;
        checkError(clGetEventProfilingInfo(events[i], CL_PROFILING_COMMAND_START, sizeof start, &start, NULL),
                   "cannot read an event's start");
        checkError(clGetEventProfilingInfo(events[i], CL_PROFILING_COMMAND_END, sizeof end, &end, NULL),
                   "cannot read an event's end");
        first = std::min(first, start);
        last = std::max(last, end);
    }
    return count ? last - first : 0;
}

} // namespace aocl_utils
