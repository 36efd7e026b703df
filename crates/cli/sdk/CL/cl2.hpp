// The former name of opencl.hpp.
#include "opencl.hpp"
