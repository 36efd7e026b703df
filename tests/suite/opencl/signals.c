/* Hosts whose board or compiler is killed, and hosts that get Ctrl-C. */
#include "faults.h"

static void kill_board(void)
{
    ASSERT(signal_relatives("aoclsim-board", SIGKILL));
}

static void kill_idle_board(void)
{
    kill_board();
    while (signal_relatives("aoclsim-board", 0)) usleep(1000);
}

static void board_killed_while_idle(void)
{
    cl_mem data = counting_buffer(64);
    check_that_the_board_works();
    EXPECT(int_at(queue, data, 0), 0);
    kill_idle_board();
    EXPECT(int_at(queue, data, 63), 63);
    check_that_the_board_works();
    puts("alive");
}

/* The build is what finds the board gone, as it loads the first program. */
static void board_killed_before_a_build(void)
{
    cl_mem data = counting_buffer(64);
    EXPECT(int_at(queue, data, 0), 0);
    kill_idle_board();
    check_that_the_board_works();
    EXPECT(int_at(queue, data, 63), 63);
    puts("alive");
}

static cl_event endless, dependent;
static atomic_int failures, notices;

static void count_failure(cl_event event, cl_int status, void *unused)
{
    (void)event, (void)unused;
    failures += status < 0;
}

static void *wait_for_dependent(void *unused)
{
    EXPECT(clWaitForEvents(1, &dependent), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    return unused;
}

static void *poll_endless(void *unused)
{
    while (status_of(endless) > 0) usleep(1000);
    return unused;
}

static void *finish(void *unused)
{
    OK(clFinish(queue));
    return unused;
}

static void board_killed_while_running(void)
{
    cl_mem data = counting_buffer(64);
    common_kernel("add");
    EXPECT(int_at(queue, data, 0), 0);
    endless = spin();
    dependent = add(new_queue(device, 0), data, 64, 1, endless);
    OK(clSetEventCallback(endless, CL_COMPLETE, count_failure, NULL));
    OK(clSetEventCallback(dependent, CL_COMPLETE, count_failure, NULL));
    pthread_t threads[] = {in_thread(wait_for_dependent), in_thread(poll_endless), in_thread(finish)};
    await_spin();
    kill_board();
    for (size_t i = 0; i < COUNT(threads); i++) EXPECT(pthread_join(threads[i], NULL), 0);
    while (failures < 2) usleep(1000);
    EXPECT(status_of(endless), CL_OUT_OF_RESOURCES);
    EXPECT(int_at(queue, data, 63), 63);
    check_that_the_board_works();
    puts("alive");
}

static void *kill_board_once_running(void *unused)
{
    await_spin();
    kill_board();
    return unused;
}

static void count_notice(const char *text, const void *details, size_t size, void *unused)
{
    (void)details, (void)size, (void)unused;
    notices += strstr(text, "`spin` was lost") != NULL;
}

/* The host asks no event, as most do not. */
static void board_killed_unnoticed(void)
{
    context = MAKE(clCreateContext, NULL, 1, &device, count_notice, NULL);
    queue = new_queue(device, 0);
    spin();
    in_thread(kill_board_once_running);
    EXPECT(int_at(queue, counting_buffer(4), 3), 3);
    EXPECT(notices, 1);
    OK(clFinish(queue));
    EXPECT(notices, 1);
    puts("alive");
}

static atomic_int done;

static void *kill_compilers(void *unused)
{
    for (; !done; usleep(1000)) signal_relatives(parameter, SIGKILL);
    return unused;
}

static void compiler_killed(void)
{
    pthread_t killer = in_thread(kill_compilers);
    cl_program program = build_until_failure();
    done = 1;
    EXPECT(pthread_join(killer, NULL), 0);
    EXPECT(INFO(cl_int, clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_STATUS), CL_BUILD_ERROR);
    ASSERT(strcasestr(TEXT(clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_LOG), "kill"));
    OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    puts("alive");
}

/* As a terminal does, this signals the whole process group. The calling thread leaves the signal to the main one. */
static void ctrl_c(void)
{
    sigset_t all;
    sigfillset(&all);
    OK(pthread_sigmask(SIG_BLOCK, &all, NULL));
    ASSERT(getenv("FAMILY"));
    OK(kill(0, SIGINT));
}

static void *ctrl_c_once_running(void *unused)
{
    await_spin();
    ctrl_c();
    return unused;
}

static void run_until_ctrl_c(void (*handler)(int))
{
    signal(SIGINT, handler);
    /* Behind a transfer, the kernel cannot start before the host is in its wait. */
    OK(clEnqueueFillBuffer(queue, counting_buffer(1), &(int){0}, 4, 0, 4, NO_EVENTS));
    endless = spin();
    in_thread(ctrl_c_once_running);
    OK(clFinish(queue));
}

static void ctrl_c_while_running(void)
{
    run_until_ctrl_c(SIG_DFL);
    pause();
}

static void note_signal(int number)
{
    done = number;
}

static void ctrl_c_survived(void)
{
    run_until_ctrl_c(note_signal);
    while (!done) usleep(1000);
    ASSERT(status_of(endless) < 0);
    check_that_the_board_works();
    puts("alive");
}

/* Not safe in a handler, but common. */
static void clean_up_and_exit(int number)
{
    clFinish(queue);
    clReleaseEvent(endless);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
    exit(number + 40);
}

static void ctrl_c_cleans_up(void)
{
    run_until_ctrl_c(clean_up_and_exit);
    pause();
}

static void *ctrl_c_once_building(void *unused)
{
    while (!signal_relatives("aoclsim-compile", 0)) usleep(1000);
    ctrl_c();
    return unused;
}

static void ctrl_c_while_building(void)
{
    signal(SIGINT, SIG_DFL);
    in_thread(ctrl_c_once_building);
    for (;;) build_until_failure();
}

MAIN(CASE(board_killed_while_idle), CASE(board_killed_before_a_build), CASE(board_killed_while_running),
     CASE(board_killed_unnoticed), CASE(compiler_killed), CASE(ctrl_c_while_running), CASE(ctrl_c_survived),
     CASE(ctrl_c_cleans_up), CASE(ctrl_c_while_building))
