/* A host with no OpenCL runtime: it programs a board, finds three kernels by name and launches them through their
 * registers.
 *
 *     eval "$(aoclsim env)"
 *     aoclsim compile kernels.cl
 *     cc host.c -o host $(aocl compile-config) $(aocl link-config) -laoclsim_mmd -pthread
 *     ./host kernels.aocx interrupt        # or yield, or poll
 */
#define _POSIX_C_SOURCE 200809L
#include <aoclsim_mmd.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { COUNT = 4096, GROUP = 64, FACTOR = 3 };

/* With no runtime, the host decides where its data lies in the board's memory. */
static const uint64_t VALUES = 0x400, RESULT = 0x100000;

static enum { INTERRUPT, YIELD, POLL } waiting;
static int board, registers, memory;
static sem_t interrupts;

/* The library has already said what went wrong. */
static int64_t check(int64_t result)
{
    if (result < 0)
        exit(1);
    return result;
}

/* Kernels' registers are seen 4 KiB at a time, through a window. */
static size_t reach(uint32_t csr_address)
{
    uint32_t segment = csr_address & ~0xfffu;
    check(aocl_mmd_write(board, NULL, sizeof segment, &segment, registers, AOCLSIM_MMD_SEGMENT));
    return AOCLSIM_MMD_WINDOW + (csr_address & 0xfff);
}

static void write_register(const char *kernel, int64_t offset, const void *value, size_t size)
{
    int64_t base = check(aoclsim_mmd_kernel_address(board, kernel));
    check(aocl_mmd_write(board, NULL, size, value, registers, reach(base + offset)));
}

static uint32_t read_register(const char *kernel, int64_t offset)
{
    uint32_t value;
    int64_t base = check(aoclsim_mmd_kernel_address(board, kernel));
    check(aocl_mmd_read(board, NULL, sizeof value, &value, registers, reach(base + offset)));
    return value;
}

static void set_argument(const char *kernel, const char *name, const void *value)
{
    int index = check(aoclsim_mmd_argument_index(board, kernel, name));
    int64_t offset = check(aoclsim_mmd_argument_offset(board, kernel, index));
    write_register(kernel, offset, value, check(aoclsim_mmd_argument_size(board, kernel, index)));
}

static void on_interrupt(int handle, void *user_data)
{
    (void)handle;
    sem_post(user_data);
}

static void wait_for(const char *kernel)
{
    switch (waiting) {
    case INTERRUPT:
        sem_wait(&interrupts);
        break;
    case YIELD:
        while (sem_trywait(&interrupts) != 0)
            aocl_mmd_yield(board);
        break;
    case POLL:
        while (!(read_register(kernel, AOCLSIM_CSR_STATUS) & AOCLSIM_STATUS_DONE))
            ;
        break;
    }
    if (read_register(kernel, AOCLSIM_CSR_FINISH_COUNTER) != 1) {
        fprintf(stderr, "%s has not finished\n", kernel);
        exit(1);
    }
}

static void launch(const char *kernel, uint32_t global, uint32_t local)
{
    aoclsim_invocation_t range = {.work_dim = 1,
                                  .work_group_size = local,
                                  .global_size = {global, 1, 1},
                                  .num_groups = {global / local, 1, 1},
                                  .local_size = {local, 1, 1}};
    uint32_t start = 1;
    write_register(kernel, AOCLSIM_CSR_INVOCATION, &range, sizeof range);
    write_register(kernel, AOCLSIM_CSR_START, &start, sizeof start);
    wait_for(kernel);

    aoclsim_mmd_completion_t done;
    if (aoclsim_mmd_take_completion(board, &done) != 1 || done.fault)
        exit(1);
    printf("%-8s at CSR address 0x%03x: %llu cycles, %llu ns\n", kernel, (unsigned)done.csr_address,
           (unsigned long long)done.cycles, (unsigned long long)(done.end_ns - done.start_ns));
}

static void program(const char *path)
{
    FILE *file = fopen(path, "rb");
    long size = file && fseek(file, 0, SEEK_END) == 0 ? ftell(file) : -1;
    void *image = size > 0 ? malloc(size) : NULL;
    if (!image || fseek(file, 0, SEEK_SET) != 0 || fread(image, size, 1, file) != 1) {
        perror(path);
        exit(1);
    }
    fclose(file);
    board = check(aocl_mmd_program(board, image, size, 0));
    free(image);
}

int main(int argc, char **argv)
{
    const char *mode = argc == 3 ? argv[2] : "";
    waiting = !strcmp(mode, "yield") ? YIELD : !strcmp(mode, "poll") ? POLL : INTERRUPT;
    if (waiting == INTERRUPT && strcmp(mode, "interrupt")) {
        fprintf(stderr, "usage: %s KERNELS.aocx interrupt|yield|poll\n", argv[0]);
        return 2;
    }
    if (waiting == YIELD)
        setenv("AOCLSIM_MMD_YIELD", "1", 1);

    board = check(aocl_mmd_open("acl0"));
    check(aocl_mmd_get_info(board, AOCL_MMD_KERNEL_INTERFACES, sizeof registers, &registers, NULL));
    check(aocl_mmd_get_info(board, AOCL_MMD_MEMORY_INTERFACE, sizeof memory, &memory, NULL));
    program(argv[1]);
    sem_init(&interrupts, 0, 0);
    if (waiting != POLL)
        check(aocl_mmd_set_interrupt_handler(board, on_interrupt, &interrupts));

    set_argument("count_up", "values", &VALUES);
    launch("count_up", COUNT, GROUP);

    set_argument("scale", "factor", &(uint8_t){FACTOR});
    set_argument("scale", "values", &VALUES);
    launch("scale", COUNT, GROUP);

    set_argument("total", "values", &VALUES);
    set_argument("total", "result", &RESULT);
    set_argument("total", "count", &(uint32_t){COUNT});
    launch("total", 1, 1);

    uint32_t total, expected = FACTOR * (COUNT * (COUNT - 1) / 2);
    check(aocl_mmd_read(board, NULL, sizeof total, &total, memory, RESULT));
    check(aocl_mmd_close(board));
    printf("total %u, expected %u\n", total, expected);
    return total != expected;
}
