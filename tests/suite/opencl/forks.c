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

static cl_event gate;

static void *wait_at_the_gate(void *unused)
{
    OK(clWaitForEvents(1, &gate));
    return unused;
}

static void gather_at_the_gate(pthread_t *threads, size_t count)
{
    gate = MAKE(clCreateUserEvent, context);
    for (size_t i = 0; i < count; i++) threads[i] = in_thread(wait_at_the_gate);
    usleep(20000);
}

static void open_the_gate(pthread_t *threads, size_t count)
{
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    for (size_t i = 0; i < count; i++) EXPECT(pthread_join(threads[i], NULL), 0);
}

static void *do_nothing(void *unused)
{
    return unused;
}

/* Starting a thread frees what the parent's threads owned. Whatever still points there then finds rubbish. */
static void reuse_memory_and_wait(void)
{
    static void *volatile rubbish;
    pthread_t threads[12];
    for (size_t i = 0; i < COUNT(threads); i++) threads[i] = in_thread(do_nothing);
    for (size_t i = 0; i < COUNT(threads); i++) EXPECT(pthread_join(threads[i], NULL), 0);
    for (size_t size = 16; size < 2048; size++) memset(rubbish = malloc(size), 0x41, size);
    context = MAKE(clCreateContext, NULL, 1, &device, NULL, NULL);
    gather_at_the_gate(threads, COUNT(threads));
    open_the_gate(threads, COUNT(threads));
}

static void while_threads_wait(void)
{
    pthread_t threads[4];
    gather_at_the_gate(threads, COUNT(threads));
    for (int i = 0; i < 5; i++) in_child(reuse_memory_and_wait);
    open_the_gate(threads, COUNT(threads));
}

/* The child outlives its parent, whose board must go all the same. */
static void child_lingers(void)
{
    check_that_the_board_works();
    if (fork()) return;
    while (signal_relatives("aoclsim-board", 0)) usleep(1000);
}

MAIN(CASE(child_uses_opencl), CASE(child_exits), CASE(shell_commands), CASE(from_threads), CASE(while_threads_wait),
     CASE(child_lingers))
