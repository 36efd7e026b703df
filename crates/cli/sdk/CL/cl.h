/* The system's Khronos header, with the defaults and extensions that the vendor's SDK has. */
#ifndef AOCLSIM_CL_H
#define AOCLSIM_CL_H
#pragma GCC system_header

#ifndef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 300
#endif

/* FPGA hosts are written for OpenCL 1.x, and its calls are no cause for a warning. */
#ifndef CL_USE_DEPRECATED_OPENCL_1_0_APIS
#define CL_USE_DEPRECATED_OPENCL_1_0_APIS
#endif
#ifndef CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#endif
#ifndef CL_USE_DEPRECATED_OPENCL_1_2_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#endif

#if !__has_include_next(<CL/cl.h>)
#error "The Khronos OpenCL headers are missing. On Debian or Ubuntu: apt install opencl-headers"
#endif
#include_next <CL/cl.h>

/* SDK releases disagree on which header declares the extensions, so every header does. */
#include "cl_ext_intelfpga.h"

#endif
