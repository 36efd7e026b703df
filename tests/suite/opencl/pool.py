"""A host whose workers come from multiprocessing: forked before and after its first OpenCL call, and spawned."""

import ctypes
import multiprocessing
from ctypes import byref, c_int, c_size_t, c_uint64, c_void_p

ALL_DEVICES = c_uint64(0xFFFFFFFF)


def through_the_board(number):
    cl = ctypes.CDLL("libOpenCL.so.1")

    def make(function, *arguments):
        function.restype = c_void_p
        return c_void_p(function(*arguments, None))

    platform, device, result = c_void_p(), c_void_p(), c_int()
    assert cl.clGetPlatformIDs(1, byref(platform), None) == 0
    assert cl.clGetDeviceIDs(platform, ALL_DEVICES, 1, byref(device), None) == 0
    context = make(cl.clCreateContext, None, 1, byref(device), None, None)
    queue = make(cl.clCreateCommandQueue, context, device, c_uint64(0))
    buffer = make(cl.clCreateBuffer, context, c_uint64(0), c_size_t(4), None)
    for transfer, value in (cl.clEnqueueWriteBuffer, c_int(number)), (cl.clEnqueueReadBuffer, result):
        assert transfer(queue, buffer, 1, c_size_t(0), c_size_t(4), byref(value), 0, None, None) == 0
    return result.value


if __name__ == "__main__":
    for method in "fork", "fork", "spawn":
        with multiprocessing.get_context(method).Pool(2) as pool:
            print(pool.map(through_the_board, range(3)), through_the_board(7), flush=True)
