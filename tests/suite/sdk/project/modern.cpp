// The current C++ bindings, as a project that targets OpenCL 2.0 includes them.
#define CL_HPP_TARGET_OPENCL_VERSION 200
#include <CL/opencl.h>
#include <CL/opencl.hpp>

cl::CommandQueue queue_for(const cl::Context &context) { return cl::CommandQueue(context, CL_QUEUE_PROFILING_ENABLE); }
cl_mem_flags second_bank() { return CL_CHANNEL_2_INTELFPGA; }
