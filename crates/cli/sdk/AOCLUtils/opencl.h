// Finding the board, loading images and timing events. A helper that fails reports through checkError.
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <string>

#include "CL/opencl.h"

// The host may define this. checkError calls it before it exits.
void cleanup();

#define checkError(status, ...) _checkError(__LINE__, __FILE__, status, __VA_ARGS__)

namespace aocl_utils {

// Unless `status` is CL_SUCCESS, prints it with the message and exits.
void _checkError(int line, const char *file, cl_int status, const char *format, ...);
void printError(cl_int status);
void oclContextCallback(const char *message, const void *, size_t, void *);

// Memory aligned for DMA.
void *alignedMalloc(size_t size);
void alignedFree(void *memory);

// The first platform whose name holds `part`, in any letter case, or NULL.
cl_platform_id findPlatform(const char *part);
std::string getPlatformName(cl_platform_id platform);
std::string getDeviceName(cl_device_id device);
// The caller frees the result with delete[].
cl_device_id *getDevices(cl_platform_id platform, cl_device_type type, cl_uint *count);

bool setCwdToExeDir();
bool fileExists(const char *path);
// NULL if the file cannot be read. The caller frees the result with delete[].
unsigned char *loadBinaryFile(const char *path, size_t *size);
// PREFIX.aocx if it exists, else PREFIX_BOARD_VERSION.aocx.
std::string getBoardBinaryFile(const char *prefix, cl_device_id device);
cl_program createProgramFromBinary(cl_context context, const char *path, const cl_device_id *devices, unsigned count);

// In seconds, by the host's clock.
double getCurrentTimestamp();
void waitMilliseconds(unsigned milliseconds);
// Nanoseconds from the first start to the last end.
cl_ulong getStartEndTime(cl_event event);
cl_ulong getStartEndTime(cl_event *events, unsigned count);

} // namespace aocl_utils
