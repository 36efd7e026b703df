// The first C++ bindings, which systems no longer ship, in terms of the current ones.
#ifndef AOCLSIM_CL_HPP
#define AOCLSIM_CL_HPP
#pragma GCC system_header

#undef CL_HPP_TARGET_OPENCL_VERSION
#undef CL_HPP_MINIMUM_OPENCL_VERSION
#define CL_HPP_TARGET_OPENCL_VERSION 120
#define CL_HPP_MINIMUM_OPENCL_VERSION 110
#ifndef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 300
#endif
#define CL_HPP_ENABLE_PROGRAM_CONSTRUCTION_FROM_ARRAY_COMPATIBILITY
#define CL_HPP_ENABLE_SIZE_T_COMPATIBILITY
#if defined(__CL_ENABLE_EXCEPTIONS) && !defined(CL_HPP_ENABLE_EXCEPTIONS)
#define CL_HPP_ENABLE_EXCEPTIONS
#endif

#include <CL/opencl.hpp>

#ifndef VECTOR_CLASS
#define VECTOR_CLASS std::vector
#endif

namespace cl {
using STRING_CLASS = std::string;
using compatibility::make_kernel;
} // namespace cl

#endif
