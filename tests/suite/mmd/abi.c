/* The calls of aocl_mmd.h and aoclsim_mmd.h, used well and badly. */
#include "driver.h"

#include <dlfcn.h>

#define REFUSED(call, code, cause) REQUIRE((call) == (code) && says(aoclsim_mmd_last_error(), cause))
#define BAD_ARGUMENT(call, cause) REFUSED(call, AOCLSIM_MMD_ERROR_ARGUMENT, cause)

static int info(aocl_mmd_info_t id)
{
    int value;
    REQUIRE(aocl_mmd_get_info(board, id, sizeof value, &value, NULL) == 0);
    return value;
}

/* Intel's runtime aborts or misbehaves on any other answer. */
static void information(void)
{
    char text[64];
    size_t size;
    int types;
    REQUIRE(aocl_mmd_get_offline_info(AOCL_MMD_VERSION, sizeof text, text, NULL) == 0);
    REQUIRE(atof(text) >= 18.1 && atof(text) <= 24.2 && text[2] == '.');
    REQUIRE(aocl_mmd_get_offline_info(AOCL_MMD_BOARD_NAMES, sizeof text, text, &size) == 0);
    REQUIRE(strcmp(text, "acl0;acl1") == 0 && size == 10);
    REQUIRE(aocl_mmd_get_offline_info(AOCL_MMD_MEM_TYPES_SUPPORTED, sizeof types, &types, NULL) == 0 && types == 1);
    REQUIRE(dlsym(RTLD_DEFAULT, "aocl_mmd_program") && !dlsym(RTLD_DEFAULT, "aocl_mmd_reprogram"));

    board = aocl_mmd_open("acl1");
    REQUIRE(info(AOCL_MMD_KERNEL_INTERFACES) == REGISTERS && info(AOCL_MMD_MEMORY_INTERFACE) == MEMORY);
    REQUIRE(info(AOCL_MMD_PLL_INTERFACES) == -1 && info(AOCL_MMD_BOARD_UNIQUE_ID) == 1);
    REQUIRE(info(AOCL_MMD_CONCURRENT_READS) == 1 && info(AOCL_MMD_CONCURRENT_WRITES) == 1);
    REQUIRE(aocl_mmd_get_info(board, AOCL_MMD_MIN_HOST_MEMORY_ALIGNMENT, 0, NULL, &size) == 0 && size == sizeof(size_t));
    REQUIRE(aocl_mmd_card_info("acl1", AOCL_MMD_BOARD_NAME, sizeof text, text, NULL) == 0 && says(text, "(acl1)"));
    REQUIRE(aocl_mmd_card_info("acl1", AOCL_MMD_POWER, sizeof text, text, NULL) < 0);
}

static void look_up(void)
{
    char name[6];
    open_and_program();
    REQUIRE(aoclsim_mmd_kernel_count(board) == 12);
    REQUIRE(aoclsim_mmd_kernel_name(board, 7, name, sizeof name) == 6 && strcmp(name, "negat") == 0);
    REQUIRE(aoclsim_mmd_argument_count(board, "negate") == 3 && aoclsim_mmd_argument_count(board, "greet") == 2);
    REQUIRE(aoclsim_mmd_argument_index(board, "negate", "count") == 2);
    REQUIRE(aoclsim_mmd_argument_offset(board, "negate", 2) == 0x90 && aoclsim_mmd_argument_size(board, "negate", 2) == 4);
    REQUIRE(aoclsim_mmd_argument_name(board, "negate", 1, name, sizeof name) == 2 && strcmp(name, "up") == 0);
    BAD_ARGUMENT(aoclsim_mmd_kernel_address(board, "bmup"), "`bump`");
    BAD_ARGUMENT(aoclsim_mmd_kernel_address(board, NULL), "null");
    BAD_ARGUMENT(aoclsim_mmd_kernel_name(board, -1, name, sizeof name), "no number -1");
    BAD_ARGUMENT(aoclsim_mmd_argument_offset(board, "bump", 1), "no number 1");
    BAD_ARGUMENT(aoclsim_mmd_argument_index(board, "bump", "n"), "`counter`");
}

static void bad_input(void)
{
    uint32_t word = 0;
    REFUSED(aocl_mmd_open("acl7"), AOCLSIM_MMD_ERROR_UNAVAILABLE, "only acl0, acl1");
    BAD_ARGUMENT(aocl_mmd_open(NULL), "null");
    int stale = aocl_mmd_open("acl0");
    REQUIRE(aocl_mmd_close(stale) == 0);
    open_and_program();
    /* A runtime goes on with the result of a failed programming as its handle. */
    int refused = aocl_mmd_program(board, image, image_size / 2, 0);
    REQUIRE(refused == AOCLSIM_MMD_ERROR_IMAGE);
    int handles[] = {stale, refused, 0, 12345};
    const char *causes[] = {"has been closed", "error of an earlier", "never returned", "never returned"};
    for (int i = 0; i < 4; i++) {
        REFUSED(aocl_mmd_read(handles[i], NULL, 4, &word, REGISTERS, 0), AOCL_MMD_ERROR_INVALID_HANDLE, causes[i]);
        REQUIRE(aocl_mmd_write(handles[i], NULL, 4, &word, MEMORY, 0) < 0 && aocl_mmd_close(handles[i]) < 0);
        REQUIRE(aocl_mmd_set_interrupt_handler(handles[i], on_interrupt, NULL) < 0 && aocl_mmd_yield(handles[i]) == 0);
        REQUIRE(aocl_mmd_program(handles[i], image, image_size, 0) < 0 && aoclsim_mmd_time_ns(handles[i]) < 0);
    }
    for (int interface = REGISTERS; interface <= MEMORY; interface += MEMORY) {
        BAD_ARGUMENT(aocl_mmd_read(board, NULL, 4, NULL, interface, 0), "null");
        BAD_ARGUMENT(aocl_mmd_write(board, NULL, 4, NULL, interface, 0), "null");
        BAD_ARGUMENT(aocl_mmd_read(board, NULL, 4, &word, interface, SIZE_MAX - 1), "0xfffffffffffffffe");
        BAD_ARGUMENT(aocl_mmd_write(board, NULL, SIZE_MAX, &word, interface, 8), "18446744073709551615");
    }
    BAD_ARGUMENT(aocl_mmd_read(board, NULL, 4, &word, 1, 0), "no interface 1");
    BAD_ARGUMENT(aocl_mmd_read(board, NULL, 4, &word, REGISTERS, 0x44), "no register");
    BAD_ARGUMENT(aocl_mmd_write(board, NULL, 4, &word, REGISTERS, 0x1f00), "no kernel");
    BAD_ARGUMENT(aocl_mmd_copy(board, NULL, 4, MEMORY, 1ull << 40, 0), "outside");
    BAD_ARGUMENT(aocl_mmd_program(board, NULL, 9, 0), "null");
    BAD_ARGUMENT(aocl_mmd_get_info(board, AOCL_MMD_BOARD_NAME, sizeof word, &word, NULL), "room for 4");
    BAD_ARGUMENT(aocl_mmd_get_info(board, 99, sizeof word, &word, NULL), "id 99");
    BAD_ARGUMENT(aocl_mmd_get_offline_info(AOCL_MMD_VERSION, 9, NULL, NULL), "null");
    BAD_ARGUMENT(aocl_mmd_hostchannel_create(board, "up", 64, 1), "no host channel `up` to");
    BAD_ARGUMENT(aocl_mmd_hostchannel_destroy(board, 5), "not open");
    BAD_ARGUMENT(aoclsim_mmd_take_completion(board, NULL), "null");
    BAD_ARGUMENT(aoclsim_mmd_inject(board, 0, 0), "no injection");
    start("bump", DATA);
    REQUIRE(!finish("bump") && peek(MEMORY, DATA) == 1);
}

/* The design and memory outlast a close, memory outlasts programming on request, and boards share nothing. */
static void lifetime(void)
{
    open_and_program();
    poke(MEMORY, DATA, 40);
    REQUIRE(aocl_mmd_open("acl0") == board && aocl_mmd_close(board) == 0);
    for (int opening = 0; opening < 200; opening++) {
        REQUIRE(aocl_mmd_close(board) == 0);
        board = aocl_mmd_open("acl0");
        listen_for_interrupts();
        start("bump", DATA);
        sem_wait(&interrupts);
    }
    REQUIRE(aocl_mmd_program(board, image, image_size, AOCL_MMD_PROGRAM_PRESERVE_GLOBAL_MEM) == board);
    REQUIRE(peek(MEMORY, DATA) == 240);
    int first = board;
    board = aocl_mmd_open("acl1");
    REQUIRE(aoclsim_mmd_kernel_count(board) == 0 && peek(MEMORY, DATA) == 0);
    board = aocl_mmd_program(first, image, image_size, 0);
    REQUIRE(board == first && peek(MEMORY, DATA) == 0);
}

static void allocations(void)
{
    open_and_program();
    int error, handles[] = {aocl_mmd_open("acl1"), board};
    uint32_t *host = aocl_mmd_host_alloc(handles, 2, 8, 0, NULL, &error);
    uint32_t *shared = aocl_mmd_shared_alloc(board, 1 << 20, 1 << 16, (aocl_mmd_mem_properties_t[]){0}, &error);
    REQUIRE(host && shared && error == 0 && (uintptr_t)shared % (1 << 16) == 0);
    host[1] = 4;
    shared[9999] = 8;
    start("bump", (uintptr_t)&host[1]);
    REQUIRE(!finish("bump"));
    start("bump", (uintptr_t)&shared[9999]);
    REQUIRE(!finish("bump") && host[1] == 5 && shared[9999] == 9);

    REQUIRE(aocl_mmd_shared_migrate(board, shared + 1, 64, AOCL_MMD_MIGRATE_TO_HOST) == 0);
    REQUIRE(aocl_mmd_shared_migrate(board, shared + 1, 1 << 20, 0) == AOCL_MMD_ERROR_INVALID_MIGRATION_SIZE);
    REQUIRE(!aocl_mmd_shared_alloc(board, 8, 48, NULL, &error) && error == AOCL_MMD_ERROR_UNSUPPORTED_ALIGNMENT);
    REQUIRE(!aocl_mmd_shared_alloc(board, SIZE_MAX, 0, NULL, &error) && error == AOCL_MMD_ERROR_OUT_OF_MEMORY);
    REQUIRE(!aocl_mmd_shared_alloc(-1, 8, 0, NULL, &error) && error == AOCL_MMD_ERROR_INVALID_HANDLE);
    REQUIRE(!aocl_mmd_shared_alloc(board, 8, 0, (aocl_mmd_mem_properties_t[]){2, 1, 0}, &error));
    REQUIRE(error == AOCL_MMD_ERROR_UNSUPPORTED_PROPERTY);
    REQUIRE(aocl_mmd_free(shared + 1) == AOCL_MMD_ERROR_INVALID_POINTER && aocl_mmd_free(shared) == 0);
    REQUIRE(aocl_mmd_free(shared) == AOCL_MMD_ERROR_INVALID_POINTER && aocl_mmd_free(NULL) == 0);
}

/* Five records pass through a buffer that holds two. */
static void printing(void)
{
    open_and_program();
    struct __attribute__((packed)) {
        uint64_t address;
        uint32_t size;
    } buffer = {DATA, 64};
    start_with("greet", &buffer, sizeof buffer);
    uint32_t next = 100, status, stalls = 0;
    do {
        while (!((status = peek(REGISTERS, register_of("greet", 0))) & (AOCLSIM_STATUS_DONE | AOCLSIM_STATUS_STALLED))) {}
        uint32_t bytes = peek(REGISTERS, register_of("greet", AOCLSIM_CSR_PRINTF_BYTES));
        for (uint32_t record = 0; record < bytes; record += 32) REQUIRE(peek(MEMORY, DATA + record + 4) == next++);
        if (status & AOCLSIM_STATUS_STALLED) {
            stalls++;
            poke(REGISTERS, register_of("greet", 0), AOCLSIM_STATUS_UNSTALL);
        }
    } while (!(status & AOCLSIM_STATUS_DONE));
    REQUIRE(next == 105 && stalls == 2);
}

/* Far more words than either queue holds pass down, through a kernel, and up again. */
static void stream_through_host_channels(void)
{
    enum { COUNT = 3000 };
    int down = aocl_mmd_hostchannel_create(board, "down", 256, 1), up = aocl_mmd_hostchannel_create(board, "up", 100, 0);
    REQUIRE(down > 0 && up > 0);
    struct __attribute__((packed)) {
        uint64_t down, up;
        int32_t count;
    } arguments = {0, 0, COUNT};
    start_with("negate", &arguments, sizeof arguments);
    for (int sent = 0, received = 0, status; received < COUNT;) {
        size_t size, used = 0;
        int *words = aocl_mmd_hostchannel_get_buffer(board, down, &size, &status);
        REQUIRE(words && status == 0);
        while (4 * (used + 1) <= size && sent < COUNT) words[used++] = sent++;
        REQUIRE(aocl_mmd_hostchannel_ack_buffer(board, down, 4 * used, &status) == 4 * used);
        words = aocl_mmd_hostchannel_get_buffer(board, up, &size, &status);
        for (used = 0; 4 * (used + 1) <= size && used < 19; used++) REQUIRE(words[used] == -received++);
        REQUIRE(aocl_mmd_hostchannel_ack_buffer(board, up, 4 * used, &status) == 4 * used);
    }
    REQUIRE(!finish("negate"));
    REQUIRE(aocl_mmd_hostchannel_destroy(board, down) == 0 && aocl_mmd_hostchannel_destroy(board, up) == 0);
}

static void host_channels(void)
{
    open_and_program();
    stream_through_host_channels();
    listen_for_interrupts();
    stream_through_host_channels();
    sem_wait(&interrupts);
}

static void on_status(int handle, void *user_data, aocl_mmd_op_t op, int status)
{
    REQUIRE(handle == board && user_data == &board);
    *(int *)op = status == 0 ? 1 : -1;
}

static void on_ecc(int handle, aocl_mmd_interrupt_info *info, void *semaphore)
{
    REQUIRE(handle == board && info->exception_type == 2);
    sem_post(semaphore);
}

static void handlers(void)
{
    open_and_program();
    REQUIRE(aocl_mmd_set_status_handler(board, on_status, &board) == 0);
    int word = 7, written = 0, copied = 0, failed = 0, segment = 0;
    REQUIRE(aocl_mmd_write(board, &written, 4, &word, MEMORY, DATA) == 0 && written == 1);
    REQUIRE(aocl_mmd_copy(board, &copied, 4, MEMORY, DATA, DATA + 5) == 0 && copied == 1 && peek(MEMORY, DATA + 5) == 7);
    REQUIRE(aocl_mmd_read(board, &segment, 4, &word, REGISTERS, AOCLSIM_MMD_SEGMENT) == 0 && segment == 1);
    REQUIRE(aoclsim_mmd_inject(board, AOCLSIM_MMD_FAILED_TRANSFER, 0) == 0);
    REQUIRE(aocl_mmd_read(board, &failed, 4, &word, MEMORY, DATA) == 0 && failed == -1);
    REQUIRE(aocl_mmd_set_device_interrupt_handler(board, on_ecc, &interrupts) == 0);
    REQUIRE(aoclsim_mmd_inject(board, AOCLSIM_MMD_ECC_ERROR, 2) == 0);
    sem_wait(&interrupts);

    /* Once waits are declared, a consumer can be started before its producer, and nothing is heard until a wait. */
    REQUIRE(aoclsim_mmd_declare_waits(board) == 0);
    start("consume", DATA + 64);
    REQUIRE(aoclsim_mmd_wait(board, AOCLSIM_MMD_NO_LIMIT, 1, 0) == AOCLSIM_MMD_BLOCKED);
    start("produce", DATA);
    written = 0;
    REQUIRE(aocl_mmd_write(board, &written, 4, &word, MEMORY, DATA + 128) == 0 && written == 0);
    REQUIRE(aoclsim_mmd_wait(board, AOCLSIM_MMD_NO_LIMIT, 3, 0) == AOCLSIM_MMD_DELIVERED && written == 1);
    REQUIRE(aoclsim_mmd_wait(board, AOCLSIM_MMD_NO_LIMIT, 1, 0) == AOCLSIM_MMD_IDLE);
    REQUIRE(*(uint32_t *)aoclsim_mmd_map(board, DATA + 64, 4) == 7);
}

/* Kernels that are joined by a channel share the banks like any others. */
static void bandwidth(void)
{
    const double bytes = 2 * 16384 * 128, peak_bytes_per_ns = 34.14;
    open_and_program();
    REQUIRE(aoclsim_mmd_declare_waits(board) == 0);
    int64_t before = aoclsim_mmd_time_ns(board);
    start("pour", 1 << 24);
    start("drain", 1 << 25);
    while (aoclsim_mmd_wait(board, AOCLSIM_MMD_NO_LIMIT, 1, 0) != AOCLSIM_MMD_IDLE) {}
    double share = bytes / (aoclsim_mmd_time_ns(board) - before) / peak_bytes_per_ns;
    REQUIRE(share > 0.2 && share <= 1);
}

int main(int argc, char **argv)
{
    const Scenario scenarios[] = {SCENARIO(information), SCENARIO(look_up),  SCENARIO(bad_input),     SCENARIO(lifetime),
                                  SCENARIO(allocations), SCENARIO(printing), SCENARIO(host_channels), SCENARIO(handlers),
                                  SCENARIO(bandwidth),   {0}};
    return run_scenario(scenarios, argc, argv);
}
