# Asks of the SDK what the Makefiles of real projects do.
ifeq ($(wildcard $(ALTERAOCLSDKROOT)/host/include/CL/opencl.h),)
$(error Set ALTERAOCLSDKROOT)
endif

WARNINGS := -Wall -Wextra -Werror
COMPILE := $(shell aocl compile-config)
LINK := $(shell aocl link-config) -lalterahalmmd -lacl_emulator_kernel_rt -lnalla_pcie_mmd -lelf
UTILS := $(INTELFPGAOCLSDKROOT)/examples_aoc/common

host: host.c
	$(CC) $(WARNINGS) $(COMPILE) $< $(LINK) -o $@

bindings: bindings.cpp
	$(CXX) -std=c++11 $(WARNINGS) $(COMPILE) $< $(LINK) -o $@

modern.o: modern.cpp
	$(CXX) $(WARNINGS) $(COMPILE) -c $<

utils: utils.cpp
	$(CXX) -std=c++11 $(WARNINGS) $(COMPILE) -I$(UTILS)/inc $< $(wildcard $(UTILS)/src/AOCLUtils/*.cpp) -lOpenCL -o $@

%.aocx: %.cl
	aoc -v --report $< -o $@ --board de5net_a7 -no-interleaving=default -seed=3 -DSTEP=3
