/* Hosts that start other processes. */
#include "faults.h"

#include <sys/wait.h>

static void in_child(void (*run)(void))
{
    int status;
    pid_t child = fork();
    if (!child) {
        run();
        exit(0);
    }
    EXPECT(waitpid(child, &status, 0), child);
    EXPECT(status, 0);
}

static void start_afresh(void)
{
    common = NULL;
    context = MAKE(clCreateContext, NULL, 1, &device, NULL, NULL);
    queue = new_queue(device, 0);
    check_that_the_board_works();
}

static cl_event queued;

static void use_inherited_handles(void)
{
    EXPECT(clFinish(queue), CL_INVALID_COMMAND_QUEUE);
    EXPECT(clWaitForEvents(1, &queued), CL_INVALID_EVENT);
    start_afresh();
    in_child(start_afresh);
}

/* As the destructors of a C++ host do when its child exits. */
static void release_inherited_handles(void)
{
    EXPECT(clReleaseCommandQueue(queue), CL_INVALID_COMMAND_QUEUE);
    EXPECT(clReleaseContext(context), CL_INVALID_CONTEXT);
}

static void fork_with_work_queued(void (*child)(void))
{
    cl_mem data = counting_buffer(64);
    queued = add(queue, data, 64, 5, NULL);
    in_child(child);
    EXPECT(int_at(queue, data, 63), 68);
}

static void child_uses_opencl(void)
{
    fork_with_work_queued(use_inherited_handles);
}

static void child_exits(void)
{
    fork_with_work_queued(release_inherited_handles);
}

static void shell_commands(void)
{
    char line[16];
    cl_mem data = counting_buffer(64);
    /* The board starts while the pipe is open, and must not keep its reader waiting. */
    FILE *input = popen("cat", "w");
    add(queue, data, 64, 5, NULL);
    fputs("piped\n", input);
    EXPECT(pclose(input), 0);
    EXPECT(system("exit 3"), 3 << 8);
    FILE *output = popen("echo 5", "r");
    ASSERT(fgets(line, sizeof line, output) && !fgets(line, sizeof line, output));
    EXPECT(pclose(output), 0);
    EXPECT(int_at(queue, data, 63), 68);
}

static void *keep_the_driver_busy(void *unused)
{
    for (;;) {
        OK(clRetainDevice(device));
        OK(clReleaseContext(MAKE(clCreateContext, NULL, 1, &device, NULL, NULL)));
    }
    return unused;
}

static void make_a_context(void)
{
    MAKE(clCreateContext, NULL, 1, &device, NULL, NULL);
}

/* Each child inherits the locks that the other threads held at that moment. */
static void from_threads(void)
{
    in_thread(keep_the_driver_busy);
    in_thread(keep_the_driver_busy);
    for (int i = 0; i < 100; i++) in_child(make_a_context);
}

/* The child outlives its parent, whose board must go all the same. */
static void child_lingers(void)
{
    check_that_the_board_works();
    if (fork()) return;
    while (signal_relatives("aoclsim-board", 0)) usleep(1000);
}

MAIN(CASE(child_uses_opencl), CASE(child_exits), CASE(shell_commands), CASE(from_threads), CASE(child_lingers))
