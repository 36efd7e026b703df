// The system's C++ bindings, with the vendor's extensions. Older systems call them cl2.hpp.
#ifndef AOCLSIM_OPENCL_HPP
#define AOCLSIM_OPENCL_HPP
#pragma GCC system_header

// The SDK's bindings default to OpenCL 2.0.
#ifndef CL_HPP_TARGET_OPENCL_VERSION
#if defined(CL_TARGET_OPENCL_VERSION) && CL_TARGET_OPENCL_VERSION < 200
#define CL_HPP_TARGET_OPENCL_VERSION CL_TARGET_OPENCL_VERSION
#else
#define CL_HPP_TARGET_OPENCL_VERSION 200
#endif
#endif

// A low minimum keeps the 1.x calls, and makes the bindings choose by the platform's version. It cannot be 1.2:
// Debian 12's bindings do not compile with that minimum and a later target.
#if defined(CL_HPP_MINIMUM_OPENCL_VERSION) && CL_HPP_MINIMUM_OPENCL_VERSION == 120 && CL_HPP_TARGET_OPENCL_VERSION > 120
#undef CL_HPP_MINIMUM_OPENCL_VERSION
#endif
#ifndef CL_HPP_MINIMUM_OPENCL_VERSION
#if CL_HPP_TARGET_OPENCL_VERSION < 110
#define CL_HPP_MINIMUM_OPENCL_VERSION 100
#else
#define CL_HPP_MINIMUM_OPENCL_VERSION 110
#endif
#endif

#if __has_include_next(<CL/opencl.hpp>)
#include_next <CL/opencl.hpp>
#elif __has_include_next(<CL/cl2.hpp>)
#include_next <CL/cl2.hpp>
#else
#error "The Khronos C++ bindings are missing. On Debian or Ubuntu: apt install opencl-clhpp-headers"
#endif

#endif
