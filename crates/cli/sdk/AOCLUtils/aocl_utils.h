// The helpers that the vendor's examples call, for projects that compile them from the SDK. Written for aoclsim.
#pragma once

#include "AOCLUtils/opencl.h"
#include "AOCLUtils/options.h"
#include "AOCLUtils/scoped_ptrs.h"
