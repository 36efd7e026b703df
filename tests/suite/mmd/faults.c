/* Hosts and boards that end badly. Each prints the id of its board process, which must not outlive it. */
#include "driver.h"

#include <dirent.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>

/* The parent of a board process, or 0 if this is none. */
static pid_t parent_of_board(pid_t process)
{
    char path[64], state;
    int parent;
    snprintf(path, sizeof path, "/proc/%d/stat", process);
    FILE *file = fopen(path, "r");
    if (!file)
        return 0;
    int is_board = fscanf(file, "%*d (aoclsim-board) %c %d", &state, &parent) == 2 && state != 'Z';
    fclose(file);
    return is_board ? parent : 0;
}

static int serves_us(pid_t process)
{
    char path[64], words[4096], ours[32];
    snprintf(path, sizeof path, "/proc/%d/cmdline", process);
    FILE *file = fopen(path, "r");
    if (!file)
        return 0;
    size_t length = fread(words, 1, sizeof words, file);
    fclose(file);
    return memmem(words, length, ours, snprintf(ours, sizeof ours, "\"host\":%d,", getpid())) != NULL;
}

/* Of the two processes with that name, the child does the work. */
static pid_t find_board_process(void)
{
    DIR *processes = opendir("/proc");
    pid_t found = 0;
    for (struct dirent *entry; !found && (entry = readdir(processes));) {
        pid_t process = atoi(entry->d_name);
        if (parent_of_board(parent_of_board(process)) && serves_us(process))
            found = process;
    }
    closedir(processes);
    return found;
}

static pid_t board_process(void)
{
    pid_t found = find_board_process();
    REQUIRE(found > 0);
    printf("%d\n", found);
    fflush(stdout);
    return found;
}

/* Opens the board, and leaves one completed launch in its trace. */
static pid_t begin(void)
{
    open_and_program();
    start("bump", DATA);
    REQUIRE(!finish("bump"));
    return board_process();
}

/* Returns once the kernel is in its endless loop, with the flag that ends it. */
static volatile uint32_t *loop_in(const char *kernel)
{
    volatile uint32_t *flag = aoclsim_mmd_map(board, 2 * DATA, 8);
    flag[0] = flag[1] = 0;
    start(kernel, 2 * DATA);
    while (!flag[1]) usleep(1000);
    return flag;
}

static void spin(void)
{
    loop_in("spin");
}

static void still_works(void)
{
    start("bump", DATA);
    REQUIRE(!finish("bump") && peek(MEMORY, DATA) == 2);
}

static void wild_pointer(void)
{
    begin();
    start("wild", DATA);
    REQUIRE(says(finish("wild"), "outside"));
    still_works();
}

static void killed(void)
{
    pid_t process = begin();
    listen_for_interrupts();
    spin();
    kill(process, SIGKILL);
    sem_wait(&interrupts);
    REQUIRE(says(finish("spin"), "was killed"));
    /* Neither the arguments nor the design are sent again. */
    poke(REGISTERS, register_of("bump", AOCLSIM_CSR_START), 1);
    REQUIRE(!finish("bump") && peek(MEMORY, DATA) == 2);
    board_process();
}

static void forks(void)
{
    begin();
    listen_for_interrupts();
    still_works();
    pid_t child = fork();
    if (child == 0) {
        uint32_t word = 9;
        REQUIRE(aocl_mmd_write(board, NULL, 4, &word, MEMORY, DATA) == AOCL_MMD_ERROR_INVALID_HANDLE);
        REQUIRE(says(aoclsim_mmd_last_error(), "fork") && aocl_mmd_close(board) < 0);
        begin();
        exit(0);
    }
    int status;
    REQUIRE(waitpid(child, &status, 0) == child && status == 0);
    start("bump", DATA);
    REQUIRE(!finish("bump") && peek(MEMORY, DATA) == 3);
}

static volatile sig_atomic_t child_signals;

static void count_child_signal(int number)
{
    child_signals += number == SIGCHLD;
}

static void waits_for_all_children(void)
{
    signal(SIGCHLD, count_child_signal);
    begin();
    if (fork() == 0)
        _exit(0);
    int children = 0;
    while (wait(NULL) > 0) children++;
    REQUIRE(children == 1 && child_signals == 1);
    still_works();
}

static void hears_how_the_board_ended(void)
{
    pid_t process = begin();
    spin();
    kill(process, SIGUSR1);
    REQUIRE(says(finish("spin"), "ended by signal 10"));
    still_works();
}

static void ignores_children(void)
{
    signal(SIGCHLD, SIG_IGN);
    hears_how_the_board_ended();
}

static void reap(int number)
{
    while (number == SIGCHLD && waitpid(-1, NULL, WNOHANG) > 0) {}
}

static void reaps_in_a_handler(void)
{
    signal(SIGCHLD, reap);
    hears_how_the_board_ended();
}

/* Stands in for a container's first process, which inherits whatever the host leaves. */
static void adopts_orphans(void)
{
    REQUIRE(prctl(PR_SET_CHILD_SUBREAPER, 1) == 0);
    pid_t host = fork();
    if (host == 0) {
        pid_t process = begin();
        spin();
        kill(parent_of_board(process), SIGKILL);
        REQUIRE(says(finish("spin"), "was killed"));
        spin();
        exit(0);
    }
    int status;
    REQUIRE(waitpid(host, &status, 0) == host && status == 0);
    REQUIRE(waitpid(-1, NULL, WNOHANG | __WALL) == -1);
}

static void exits_with_work_queued(void)
{
    begin();
    listen_for_interrupts();
    start("consume", DATA);
    spin();
    start("spin", 2 * DATA);
}

static void closes_with_work_queued(void)
{
    begin();
    listen_for_interrupts();
    spin();
    REQUIRE(aocl_mmd_close(board) == 0);
    board = aocl_mmd_open("acl0");
    loop_in("dally");
    poke(REGISTERS, AOCLSIM_MMD_RESET, 0);
    REQUIRE(!(peek(REGISTERS, register_of("spin", AOCLSIM_CSR_STATUS)) & AOCLSIM_STATUS_RUNNING));
    still_works();
}

static void crashes(void)
{
    begin();
    raise(SIGKILL);
}

/* The terminal would signal both processes. */
static void ctrl_c(void)
{
    signal(SIGINT, SIG_DFL);
    pid_t process = begin();
    loop_in("dally");
    kill(process, SIGINT);
    raise(SIGINT);
}

/* So would `timeout`, or a batch system. */
static void terminated(void)
{
    signal(SIGTERM, SIG_DFL);
    pid_t process = begin();
    loop_in("dally");
    kill(parent_of_board(process), SIGTERM);
    kill(process, SIGTERM);
    while (parent_of_board(process)) usleep(1000);
    raise(SIGTERM);
}

static volatile int handler_has_returned;

static void linger(int handle, void *semaphore)
{
    on_interrupt(handle, semaphore);
    usleep(20000);
    handler_has_returned = 1;
}

static void destroy_statics(void)
{
    if (!handler_has_returned)
        _exit(3);
}

static void exits_during_its_handler(void)
{
    atexit(destroy_statics);
    begin();
    REQUIRE(aocl_mmd_set_interrupt_handler(board, linger, &interrupts) == 0);
    start("bump", DATA);
    sem_wait(&interrupts);
}

static void ctrl_c_handled(void)
{
    signal(SIGINT, SIG_DFL);
    pid_t process = begin();
    spin();
    kill(process, SIGINT);
    REQUIRE(says(finish("spin"), "stopped at"));
    still_works();
}

static void deadlock_by_interrupt(void)
{
    begin();
    listen_for_interrupts();
    /* A host that is merely slow to start the producer is in no deadlock. */
    start("consume", DATA + 4);
    usleep(150000);
    start("produce", DATA);
    for (int launch = 0; launch < 2; launch++) sem_wait(&interrupts);
    REQUIRE(!finish("consume") && !finish("produce") && peek(MEMORY, DATA + 4) == 1);
    start("consume", DATA);
    sem_wait(&interrupts);
    REQUIRE(says(finish("consume"), "words"));
}

static void deadlock_by_polling(void)
{
    begin();
    start("consume", DATA);
    REQUIRE(says(finish("consume"), "words"));
}

static void on_any_board(int handle, void *semaphore)
{
    (void)handle;
    sem_post(semaphore);
}

/* The producer is launched once the other board has finished, which takes many times the deadlock's timeout. */
static void waits_for_another_board(void)
{
    begin();
    int first = board, second = aocl_mmd_open("acl1");
    REQUIRE(aocl_mmd_program(second, image, image_size, 0) == second);
    REQUIRE(aocl_mmd_set_interrupt_handler(first, on_any_board, &interrupts) == 0);
    REQUIRE(aocl_mmd_set_interrupt_handler(second, on_any_board, &interrupts) == 0);
    board = second;
    volatile uint32_t *flag = loop_in("dally");
    board = first;
    start("consume", DATA);
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += (deadline.tv_nsec + 400000000) / 1000000000;
    deadline.tv_nsec = (deadline.tv_nsec + 400000000) % 1000000000;
    REQUIRE(sem_timedwait(&interrupts, &deadline) < 0);
    *flag = 1;
    start("produce", DATA);
    for (int launch = 0; launch < 3; launch++) sem_wait(&interrupts);
    REQUIRE(!finish("consume"));
}

/* A kernel sees what the host writes while it runs: by a transfer, or through a pointer with no call at all. */
static void flag(void)
{
    begin();
    for (int by_interrupt = 0; by_interrupt < 2; by_interrupt++) {
        if (by_interrupt)
            listen_for_interrupts();
        spin();
        start("bump", DATA);
        REQUIRE(!finish("bump") && !peek(REGISTERS, register_of("spin", AOCLSIM_CSR_FINISH_COUNTER)));
        poke(MEMORY, 2 * DATA, 1);
        REQUIRE(!finish("spin"));
        *loop_in("spin") = 1;
        REQUIRE(!finish("spin"));
    }
}

/* Buffers guard memory only for the opening that declared them, and only on the board that it had. */
static void stops_declaring_buffers(void)
{
    begin();
    REQUIRE(aoclsim_mmd_declare_buffer(board, 1 << 20, 4, 0) == 0);
    start("bump", 1 << 20);
    REQUIRE(!finish("bump") && aocl_mmd_close(board) == 0);
    board = aocl_mmd_open("acl0");
    still_works();
    REQUIRE(aoclsim_mmd_declare_buffer(board, 1 << 20, 4, 0) == 0 && aoclsim_mmd_forget_buffer(board, 1 << 20) == 0);
    REQUIRE(aoclsim_mmd_select_board(board, "de5net_a7") == 0 && aocl_mmd_program(board, image, image_size, 0) == board);
    start("bump", DATA);
    REQUIRE(!finish("bump") && peek(MEMORY, DATA) == 1);
}

static void idles(void)
{
    int ends[2];
    REQUIRE(pipe(ends) == 0);
    pid_t process = begin();
    char byte;
    REQUIRE(close(ends[1]) == 0 && read(ends[0], &byte, 1) == 0);

    /* However slow this machine is, an interval comes in which the process has not run at all. */
    clockid_t cpu;
    struct timespec before, after = {0};
    REQUIRE(clock_getcpuclockid(process, &cpu) == 0);
    for (int interval = 0;; interval++) {
        before = after;
        usleep(120000);
        REQUIRE(interval < 200 && clock_gettime(cpu, &after) == 0);
        if (before.tv_sec == after.tv_sec && before.tv_nsec == after.tv_nsec)
            break;
    }
}

static void only_looks(void)
{
    board = aocl_mmd_open("acl0");
    poke(REGISTERS, AOCLSIM_MMD_RESET, 0);
    REQUIRE(aoclsim_mmd_declare_waits(board) == 0 && aoclsim_mmd_time_ns(board) == 0 && aocl_mmd_close(board) == 0);
    REQUIRE(!find_board_process());
}

static int64_t wall_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_RAW, &now);
    return now.tv_sec * 1000000000ll + now.tv_nsec;
}

/* Run with a kernel clock so slow that no load on this machine could take as long. */
static void simulated_clock(void)
{
    begin();
    for (int by_interrupt = 0; by_interrupt < 2; by_interrupt++) {
        if (by_interrupt)
            listen_for_interrupts();
        int64_t board_before = aoclsim_mmd_time_ns(board), before = wall_ns();
        for (int launch = 0; launch < 4; launch++) {
            start("slow", DATA);
            if (by_interrupt)
                sem_wait(&interrupts);
            REQUIRE(!finish("slow"));
        }
        double ratio = (double)(wall_ns() - before) / (aoclsim_mmd_time_ns(board) - board_before);
        REQUIRE(ratio > 0.99 && ratio < 1.9);
    }
}

/* While the board works, stamps such as a runtime's take no time, but a thread that watches the clock sees it move. */
static void reads_the_clock_meanwhile(void)
{
    begin();
    listen_for_interrupts();
    volatile uint32_t *flag = loop_in("dally");
    int64_t before = wall_ns();
    usleep(1000);
    REQUIRE(wall_ns() == before);
    while (wall_ns() < before + 1000000) {}
    *flag = 1;
    sem_wait(&interrupts);
}

int main(int argc, char **argv)
{
    const Scenario scenarios[] = {SCENARIO(wild_pointer),
                                  SCENARIO(killed),
                                  SCENARIO(forks),
                                  SCENARIO(waits_for_all_children),
                                  SCENARIO(ignores_children),
                                  SCENARIO(reaps_in_a_handler),
                                  SCENARIO(adopts_orphans),
                                  SCENARIO(exits_with_work_queued),
                                  SCENARIO(closes_with_work_queued),
                                  SCENARIO(crashes),
                                  SCENARIO(ctrl_c),
                                  SCENARIO(ctrl_c_handled),
                                  SCENARIO(deadlock_by_interrupt),
                                  SCENARIO(deadlock_by_polling),
                                  SCENARIO(flag),
                                  SCENARIO(terminated),
                                  SCENARIO(exits_during_its_handler),
                                  SCENARIO(waits_for_another_board),
                                  SCENARIO(stops_declaring_buffers),
                                  SCENARIO(reads_the_clock_meanwhile),
                                  SCENARIO(idles),
                                  SCENARIO(only_looks),
                                  SCENARIO(simulated_clock),
                                  {0}};
    return run_scenario(scenarios, argc, argv);
}
