/* Hosts and threads that exit with work queued. */
#include "faults.h"

static void with_launches_started(void)
{
    spin();
    OK(clFlush(queue));
}

/* The board has not heard of the launch, which waits for the transfer. */
static void with_a_launch_behind_a_write(void)
{
    static int numbers[64];
    cl_mem data = counting_buffer(64);
    OK(clEnqueueWriteBuffer(queue, data, CL_FALSE, 0, sizeof numbers, numbers, NO_EVENTS));
    add(queue, data, 64, 1, NULL);
    OK(clFlush(queue));
}

static void clean_up(void)
{
    if (clFinish(queue) || clReleaseCommandQueue(queue) || clReleaseContext(context)) _exit(2);
    puts("cleaned up");
}

static void exit_on_event(cl_event event, cl_int status, void *unused)
{
    (void)event, (void)status, (void)unused;
    exit(7);
}

static void exit_on_destruction(cl_mem buffer, void *unused)
{
    (void)buffer, (void)unused;
    exit(7);
}

static void from_a_callback(void)
{
    cl_mem first = counting_buffer(64), second = counting_buffer(64);
    cl_event event = add(queue, first, 64, 1, NULL);
    OK(clEnqueueFillBuffer(queue, second, &(int){1}, 4, 0, 4, NO_EVENTS));
    add(queue, second, 64, 1, NULL);
    atexit(clean_up);
    if (!strcmp(parameter, "event"))
        OK(clSetEventCallback(event, CL_COMPLETE, exit_on_event, NULL));
    else
        OK(clSetMemObjectDestructorCallback(first, exit_on_destruction, NULL));
    OK(clReleaseMemObject(first));
    clFinish(queue);
    pause();
}

static void *exit_once_running(void *unused)
{
    await_spin();
    exit(7);
    return unused;
}

static void never_called(cl_event event, cl_int status, void *unused)
{
    (void)event, (void)status, (void)unused;
    abort();
}

/* By the time that the board is shut down, what the main thread and the callback would go on to use is destroyed. */
static void from_another_thread(void)
{
    cl_event endless = spin();
    OK(clSetEventCallback(endless, CL_COMPLETE, never_called, NULL));
    in_thread(exit_once_running);
    clWaitForEvents(1, &endless);
    abort();
}

static void *work_until_cancelled(void *unused)
{
    cl_kernel say = common_kernel("say");
    ARG(say, 0, (int){1});
    OK(pthread_cancel(pthread_self()));
    /* Printing the kernel's line is a cancellation point. */
    OK(clEnqueueTask(queue, say, NO_EVENTS));
    OK(clFinish(queue));
    pause();
    return unused;
}

static void of_a_cancelled_thread(void)
{
    void *result;
    EXPECT(pthread_join(in_thread(work_until_cancelled), &result), 0);
    ASSERT(result == PTHREAD_CANCELED);
    check_that_the_board_works();
}

static cl_mem left_over;

/* Runs after the `atexit` handlers, as the destructor of a C++ global in a library does. */
__attribute__((destructor)) static void release_left_over(void)
{
    int value;
    if (!left_over) return;
    if (clEnqueueReadBuffer(queue, left_over, CL_TRUE, 4, 4, &value, NO_EVENTS) || value != 2) _exit(2);
    if (clReleaseMemObject(left_over)) _exit(2);
    clean_up();
}

static void with_a_static_destructor(void)
{
    left_over = counting_buffer(64);
    OK(clReleaseEvent(add(queue, left_over, 64, 1, NULL)));
}

static void after_releasing_an_endless_kernel(void)
{
    OK(clReleaseEvent(spin()));
    OK(clReleaseCommandQueue(queue));
    OK(clReleaseContext(context));
}

MAIN(CASE(with_launches_started), CASE(with_a_launch_behind_a_write), CASE(from_a_callback),
     CASE(from_another_thread), CASE(of_a_cancelled_thread),
     CASE(with_a_static_destructor), CASE(after_releasing_an_endless_kernel))
