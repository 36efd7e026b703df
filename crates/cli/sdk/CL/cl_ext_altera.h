/* The former name of cl_ext_intelfpga.h. */
#include "cl_ext_intelfpga.h"
