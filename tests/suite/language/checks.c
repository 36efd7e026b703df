/* Runs all the kernels of a file that checks itself, each on a queue of its own so that channels can join them.
   A kernel's first argument is a zeroed buffer, whose first word gets the line of a failed CHECK; a second is a pipe.
   It runs as two groups of its required size, or as a task.
   usage: checks FILE.cl [OPTIONS] */
#include "host.h"

/* With OpenCL 1.2's headers this is not declared, and the loader has it all the same. */
extern cl_mem clCreatePipe(cl_context, cl_mem_flags, cl_uint, cl_uint, const intptr_t *, cl_int *);

int main(int argc, char **argv)
{
    if (argc < 2)
        return 2;
    /* Adding ZERO keeps the compiler from working out a result that the kernel should compute. */
    emit("#define CHECK(...) ((__VA_ARGS__) ? 0 : (atomic_xchg(failed, __LINE__)))\n#define ZERO (failed[1])\n");
    emit("#include \"%s\"\n", argv[1]);
    open_device();
    cl_program program = build(generated, argc > 2 ? argv[2] : "");

    enum { MOST = 64 };
    static cl_int words[1024];
    cl_kernel kernels[MOST];
    cl_command_queue queues[MOST];
    cl_mem buffers[MOST], pipe = NULL;
    cl_uint count;
    MUST(clCreateKernelsInProgram(program, MOST, kernels, &count));
    for (cl_uint k = 0; k < count; k++) {
        cl_uint arguments;
        size_t local[3];
        MUST(clGetKernelInfo(kernels[k], CL_KERNEL_NUM_ARGS, sizeof arguments, &arguments, NULL));
        MUST(clGetKernelWorkGroupInfo(kernels[k], device, CL_KERNEL_COMPILE_WORK_GROUP_SIZE, sizeof local, local, NULL));
        queues[k] = new_queue();
        buffers[k] = buffer_of(words, sizeof words);
        MUST(clSetKernelArg(kernels[k], 0, sizeof(cl_mem), &buffers[k]));
        if (arguments > 1) {
            cl_int status = CL_SUCCESS;
            pipe = pipe ? pipe : clCreatePipe(context, 0, sizeof(cl_int), 4, NULL, &status);
            must(status, "clCreatePipe");
            MUST(clSetKernelArg(kernels[k], 1, sizeof pipe, &pipe));
        }
        size_t global[] = {2 * local[0], local[1], local[2]};
        if (local[0])
            MUST(clEnqueueNDRangeKernel(queues[k], kernels[k], 3, NULL, global, local, 0, NULL, NULL));
        else
            MUST(clEnqueueTask(queues[k], kernels[k], 0, NULL, NULL));
        MUST(clFlush(queues[k]));
    }

    int failures = 0;
    for (cl_uint k = 0; k < count; k++) {
        cl_int line;
        MUST(clEnqueueReadBuffer(queues[k], buffers[k], CL_TRUE, 0, sizeof line, &line, 0, NULL, NULL));
        if (line)
            failures++, fprintf(stderr, "%s:%d: the check failed\n", argv[1], line);
    }
    fprintf(stderr, "%u kernels ran\n", count);
    return failures != 0;
}
