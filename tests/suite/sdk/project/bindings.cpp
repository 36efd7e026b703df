// The idioms of the first C++ bindings.
#define __CL_ENABLE_EXCEPTIONS
#include <CL/cl.hpp>
#include <CL/cl2.hpp>

#include <fstream>
#include <iostream>
#include <iterator>

int main() {
    std::ifstream file("step.aocx", std::ios::binary);
    const cl::STRING_CLASS image(std::istreambuf_iterator<char>(file), {});
    cl::Context context(CL_DEVICE_TYPE_ACCELERATOR);
    VECTOR_CLASS<cl::Device> devices = context.getInfo<CL_CONTEXT_DEVICES>();
    cl::Program program(context, devices, cl::Program::Binaries(1, std::make_pair(image.data(), image.size())));
    program.build(devices);
    cl::CommandQueue queue(context, devices[0]);
    cl_int x = 10;
    cl::Buffer buffer(context, CL_MEM_COPY_HOST_PTR | CL_CHANNEL_1_INTELFPGA, sizeof x, &x);
    cl::Kernel kernel(program, "step_up");
    kernel.setArg(0, buffer);
    kernel.setArg(1, 1);
    queue.enqueueTask(kernel);
    cl::size_t<3> origin, region;
    region[0] = sizeof x, region[1] = region[2] = 1;
    queue.enqueueReadBufferRect(buffer, CL_TRUE, origin, origin, region, 0, 0, 0, 0, &x);
    std::cout << x << "\n";
}
