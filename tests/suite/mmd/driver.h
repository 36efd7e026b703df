/* What the register-level test hosts share. Each runs as HOST SCENARIO IMAGE. */
#define _GNU_SOURCE
#include <aoclsim_mmd.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define REQUIRE(condition) \
    ((condition) ? (void)0 : (fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition), exit(3)))
#define SCENARIO(name) {#name, name}

enum { REGISTERS = 0, MEMORY = 2, DATA = 0x400 };

static int board;
static sem_t interrupts;
static char image[16 << 20];
static size_t image_size;

static inline void open_and_program(void)
{
    board = aocl_mmd_open("acl0");
    REQUIRE(board > 0 && aocl_mmd_program(board, image, image_size, 0) == board);
}

/* All of board.cl's kernels lie in the first segment. */
static inline size_t register_of(const char *kernel, size_t offset)
{
    int64_t address = aoclsim_mmd_kernel_address(board, kernel);
    REQUIRE(address >= 0 && address < 0x1000);
    return AOCLSIM_MMD_WINDOW + address + offset;
}

static inline uint32_t peek(int interface, size_t offset)
{
    uint32_t word;
    REQUIRE(aocl_mmd_read(board, NULL, 4, &word, interface, offset) == 0);
    return word;
}

static inline void poke(int interface, size_t offset, uint32_t word)
{
    REQUIRE(aocl_mmd_write(board, NULL, 4, &word, interface, offset) == 0);
}

static inline void start_with(const char *kernel, const void *arguments, size_t size)
{
    REQUIRE(aocl_mmd_write(board, NULL, size, arguments, REGISTERS, register_of(kernel, AOCLSIM_CSR_ARGUMENTS)) == 0);
    poke(REGISTERS, register_of(kernel, AOCLSIM_CSR_START), 1);
}

static inline void start(const char *kernel, uint64_t pointer)
{
    start_with(kernel, &pointer, sizeof pointer);
}

/* Polls until the kernel has finished, and returns its fault or NULL. */
static inline const char *finish(const char *kernel)
{
    while (!peek(REGISTERS, register_of(kernel, AOCLSIM_CSR_FINISH_COUNTER))) {}
    aoclsim_mmd_completion_t done;
    REQUIRE(aoclsim_mmd_take_completion(board, &done) == 1);
    return done.fault;
}

static inline void on_interrupt(int handle, void *semaphore)
{
    REQUIRE(handle == board);
    sem_post(semaphore);
}

static inline void listen_for_interrupts(void)
{
    REQUIRE(aocl_mmd_set_interrupt_handler(board, on_interrupt, &interrupts) == 0);
}

static inline int says(const char *text, const char *part)
{
    return text && strstr(text, part);
}

typedef struct {
    const char *name;
    void (*run)(void);
} Scenario;

static inline int run_scenario(const Scenario *scenarios, int argc, char **argv)
{
    REQUIRE(argc == 3);
    FILE *file = fopen(argv[2], "rb");
    REQUIRE(file);
    image_size = fread(image, 1, sizeof image, file);
    fclose(file);
    sem_init(&interrupts, 0, 0);
    for (; strcmp(scenarios->name, argv[1]) != 0; scenarios++) REQUIRE(scenarios[1].name);
    scenarios->run();
    return 0;
}
