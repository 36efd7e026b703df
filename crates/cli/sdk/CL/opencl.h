/* The system's Khronos header, with the vendor's extensions. */
#ifndef AOCLSIM_OPENCL_H
#define AOCLSIM_OPENCL_H
#pragma GCC system_header

#include <CL/cl.h>
#include_next <CL/opencl.h>

#endif
