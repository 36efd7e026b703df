/* The system's Khronos header, with the vendor's extensions. */
#ifndef AOCLSIM_CL_EXT_H
#define AOCLSIM_CL_EXT_H
#pragma GCC system_header

#include <CL/cl.h>
#include_next <CL/cl_ext.h>

#endif
