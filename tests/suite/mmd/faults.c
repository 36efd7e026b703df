/* Hosts and boards that end badly. Each prints the id of its board process, which must not outlive it. */
#include "driver.h"

#include <dirent.h>
#include <signal.h>
#include <sys/wait.h>
#include <time.h>

static pid_t board_process(void)
{
    DIR *processes = opendir("/proc");
    pid_t found = 0;
    for (struct dirent *entry; !found && (entry = readdir(processes));) {
        char path[300], state;
        int pid, parent;
        snprintf(path, sizeof path, "/proc/%s/stat", entry->d_name);
        FILE *file = fopen(path, "r");
        if (!file)
            continue;
        if (fscanf(file, "%d (aoclsim-board) %c %d", &pid, &state, &parent) == 3 && parent == getpid() && state != 'Z')
            found = pid;
        fclose(file);
    }
    closedir(processes);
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

/* Returns once the kernel is in its endless loop. */
static void spin(void)
{
    volatile uint32_t *flag = aoclsim_mmd_map(board, 2 * DATA, 8);
    flag[0] = flag[1] = 0;
    start("spin", 2 * DATA);
    while (!flag[1]) usleep(1000);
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
    spin();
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
    spin();
    kill(process, SIGINT);
    raise(SIGINT);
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

/* A kernel sees what the host writes while it runs. */
static void flag(void)
{
    begin();
    spin();
    poke(MEMORY, 2 * DATA, 1);
    REQUIRE(!finish("spin"));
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
    REQUIRE(waitpid(-1, NULL, WNOHANG) == -1);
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

int main(int argc, char **argv)
{
    const Scenario scenarios[] = {SCENARIO(wild_pointer),
                                  SCENARIO(killed),
                                  SCENARIO(forks),
                                  SCENARIO(exits_with_work_queued),
                                  SCENARIO(closes_with_work_queued),
                                  SCENARIO(crashes),
                                  SCENARIO(ctrl_c),
                                  SCENARIO(ctrl_c_handled),
                                  SCENARIO(deadlock_by_interrupt),
                                  SCENARIO(deadlock_by_polling),
                                  SCENARIO(flag),
                                  SCENARIO(idles),
                                  SCENARIO(only_looks),
                                  SCENARIO(simulated_clock),
                                  {0}};
    return run_scenario(scenarios, argc, argv);
}
