/* Hosts to run under `ulimit`. */
#include "driver.h"

#define GIB (1ull << 30)

static void bump(uint64_t address)
{
    start("bump", address);
    REQUIRE(!finish("bump"));
}

/* Uses a little memory in places far apart: what the host wrote, what only a kernel has touched, and an allocation. */
static void scattered(void)
{
    open_and_program();
    poke(MEMORY, 5 * GIB, 41);
    bump(5 * GIB);
    bump(7 * GIB);
    REQUIRE(peek(MEMORY, 5 * GIB) == 42 && peek(MEMORY, 7 * GIB) == 1);

    uint32_t *shared = aocl_mmd_shared_alloc(board, 20 << 20, 0, NULL, NULL);
    REQUIRE(shared);
    shared[4 << 20] = 6;
    bump((uintptr_t)&shared[4 << 20]);
    REQUIRE(shared[4 << 20] == 7 && aocl_mmd_free(shared) == 0);

    REQUIRE(aocl_mmd_program(board, image, image_size, 0) == board && peek(MEMORY, 5 * GIB) == 0);

    /* Pages that hold no buffer are still guarded, near one and far from any. */
    REQUIRE(aoclsim_mmd_declare_buffer(board, 2 * GIB, 3 * GIB + 4096, 0) == 0);
    bump(3 * GIB);
    bump(5 * GIB);
    for (uint64_t stray = 5 * GIB + 8192; stray < 7 * GIB; stray += GIB) {
        start("bump", stray);
        REQUIRE(says(finish("bump"), "where no buffer is declared"));
    }
}

static void greedy(void)
{
    open_and_program();
    REQUIRE(aocl_mmd_copy(board, NULL, 2 * GIB, MEMORY, 0, 4 * GIB) == AOCL_MMD_ERROR_OUT_OF_MEMORY);
    REQUIRE(says(aoclsim_mmd_last_error(), "`ulimit -v` is"));
    start("stride", 0);
    REQUIRE(says(finish("stride"), "`ulimit -v` is"));
}

static void busy(void)
{
    open_and_program();
    for (int launch = 0; launch < 3000; launch++) bump(DATA);
    REQUIRE(peek(MEMORY, DATA) == 3000);
}

int main(int argc, char **argv)
{
    const Scenario scenarios[] = {SCENARIO(scattered), SCENARIO(greedy), SCENARIO(busy), {0}};
    return run_scenario(scenarios, argc, argv);
}
