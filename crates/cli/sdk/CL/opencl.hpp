// The system's C++ bindings, with the vendor's extensions. Older systems call them cl2.hpp.
#ifndef AOCLSIM_OPENCL_HPP
#define AOCLSIM_OPENCL_HPP
#pragma GCC system_header

// The defaults of the SDK's bindings, lowered so that they choose their calls by the platform's version, which is 1.2.
#ifndef CL_HPP_TARGET_OPENCL_VERSION
#if defined(CL_TARGET_OPENCL_VERSION) && CL_TARGET_OPENCL_VERSION < 200
#define CL_HPP_TARGET_OPENCL_VERSION CL_TARGET_OPENCL_VERSION
#else
#define CL_HPP_TARGET_OPENCL_VERSION 200
#endif
#endif
#ifndef CL_HPP_MINIMUM_OPENCL_VERSION
#if CL_HPP_TARGET_OPENCL_VERSION < 120
#define CL_HPP_MINIMUM_OPENCL_VERSION CL_HPP_TARGET_OPENCL_VERSION
#else
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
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
