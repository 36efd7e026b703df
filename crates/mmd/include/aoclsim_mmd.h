/* What aoclsim's MMD offers beyond the vendor's ABI: look-up by name, simulated time, declared waits, faults and
 * fault injection. Every call is optional. A negative result is an error, whose cause is logged on stderr.
 */
#ifndef AOCLSIM_MMD_H
#define AOCLSIM_MMD_H

#include <stdint.h>

#include "aocl_mmd.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Errors, beside AOCL_MMD_ERROR_INVALID_HANDLE and AOCL_MMD_ERROR_OUT_OF_MEMORY ---- */

#define AOCLSIM_MMD_ERROR_ARGUMENT (-7)    /* a null pointer, an offset out of range, an unknown register or name */
#define AOCLSIM_MMD_ERROR_IMAGE (-8)       /* the image was refused */
#define AOCLSIM_MMD_ERROR_UNAVAILABLE (-9) /* the board cannot be had */
#define AOCLSIM_MMD_ERROR_FAILED (-10)     /* a well-formed operation failed */

/* The cause of this thread's latest error, valid until its next one. Empty if there has been none. */
const char *aoclsim_mmd_last_error(void);

/* ---- The kernel interface ---- */

#define AOCLSIM_MMD_SEGMENT 0x20 /* holds a CSR address with its low 12 bits cleared... */
#define AOCLSIM_MMD_WINDOW 0x1000 /* ...and then WINDOW plus those bits reaches it */
#define AOCLSIM_MMD_RESET 0x30

/* A kernel's 32-bit registers, as offsets from its CSR address. */
#define AOCLSIM_CSR_STATUS 0x00
#define AOCLSIM_CSR_START 0x08          /* write 1 */
#define AOCLSIM_CSR_PRINTF_BYTES 0x0c
#define AOCLSIM_CSR_FINISH_COUNTER 0x30 /* launches finished since the last read; reading clears it and DONE */
#define AOCLSIM_CSR_INVOCATION 0x38     /* an aoclsim_invocation_t; a single work-item at power-up */
#define AOCLSIM_CSR_ARGUMENTS 0x80

#define AOCLSIM_STATUS_DONE (1u << 1)
#define AOCLSIM_STATUS_STALLED (1u << 3) /* the printf buffer is full */
#define AOCLSIM_STATUS_UNSTALL (1u << 4) /* write it once the buffer has been read */
#define AOCLSIM_STATUS_BUSY (1u << 14)   /* no room for another start */
#define AOCLSIM_STATUS_RUNNING (1u << 15)

/* Unused dimensions have size 1. */
typedef struct {
    uint32_t work_dim;
    uint32_t work_group_size; /* the product of the local sizes */
    uint32_t global_size[3];
    uint32_t num_groups[3];
    uint32_t local_size[3];
    uint32_t padding;
    uint64_t global_offset[3];
} aoclsim_invocation_t;

/* ---- Look-up by name, in the loaded design ----
 *
 * Calls that give text work as snprintf does: they return its length, and write what fits in `capacity` with a NUL.
 */

int aoclsim_mmd_kernel_count(int handle);
int aoclsim_mmd_kernel_name(int handle, int index, char *name, size_t capacity);

/* The kernel's CSR address. */
int64_t aoclsim_mmd_kernel_address(int handle, const char *name);

/* A kernel that prints has two more arguments than it declares: the buffer, and its size as a uint32_t. */
int aoclsim_mmd_argument_count(int handle, const char *kernel);
int aoclsim_mmd_argument_index(int handle, const char *kernel, const char *argument);
int aoclsim_mmd_argument_name(int handle, const char *kernel, int index, char *name, size_t capacity);

/* In bytes from the kernel's CSR address. */
int64_t aoclsim_mmd_argument_offset(int handle, const char *kernel, int index);

/* In the registers: 8 for a global pointer, and 4 for a __local one, which is an offset into local memory. */
int64_t aoclsim_mmd_argument_size(int handle, const char *kernel, int index);

/* ---- The board ---- */

/* The board's description as TOML, in the manner of snprintf. */
int aoclsim_mmd_description(int handle, char *toml, size_t capacity);

/* Becomes the built-in board of this name, unless the user chose one or a buffer is declared.
   The design and the memory are lost. */
int aoclsim_mmd_select_board(int handle, const char *name);

/* ---- Simulated time ---- */

/* The host's simulated clock, in nanoseconds. */
int64_t aoclsim_mmd_time_ns(int handle);

/* Moves that clock forward, to charge for the host's own work. An earlier time is ignored. */
int aoclsim_mmd_advance_to(int handle, uint64_t time_ns);

typedef struct {
    aocl_mmd_op_t op;     /* a transfer's, or NULL for a launch */
    uint64_t csr_address; /* a launch's kernel */
    uint64_t sequence;    /* a launch's number in the trace */
    uint64_t start_ns;
    uint64_t end_ns;
    uint64_t cycles;
    const char *fault; /* NULL, or the diagnosis; valid until this thread takes another completion */
} aoclsim_mmd_completion_t;

/* Takes the oldest record of a launch, or of a transfer that had an `op`. Returns 1, or 0 if there is none.
 * Unless waits are declared, only the latest 1024 are kept. */
int aoclsim_mmd_take_completion(int handle, aoclsim_mmd_completion_t *completion);

/* ---- Declared waits: for a host whose launches and transfers are to overlap in simulated time ---- */

/* From now until the board is closed, handlers run only inside aoclsim_mmd_wait and aocl_mmd_yield, on that thread. */
int aoclsim_mmd_declare_waits(int handle);

typedef enum {
    AOCLSIM_MMD_DELIVERED = 0,     /* something completed, or stalled on printf */
    AOCLSIM_MMD_LIMIT_REACHED = 1, /* the clock stands at the limit */
    AOCLSIM_MMD_IDLE = 2,          /* no work is outstanding */
    AOCLSIM_MMD_BLOCKED = 3,       /* work is outstanding, but none can move until the host submits more */
    AOCLSIM_MMD_AGAIN = 4          /* wait again */
} aoclsim_mmd_waited_t;

#define AOCLSIM_MMD_NO_LIMIT UINT64_MAX

/* Moves the clock until `completions` launches and transfers have ended, but not past `limit_ns`, and calls the
 * handlers. If nothing can move, sleeps for up to `patience_ms` of host time. Returns an aoclsim_mmd_waited_t. */
int aoclsim_mmd_wait(int handle, uint64_t limit_ns, uint32_t completions, uint32_t patience_ms);

/* Ends that sleep, as submitting work does. */
int aoclsim_mmd_wake(int handle);

/* Declares a deadlock: the blocked launches fail with a diagnosis. `queued` holds the CSR addresses of kernels that the
 * caller has been asked to launch but has not started. */
int aoclsim_mmd_fail_blocked(int handle, const uint32_t *queued, size_t count);

/* ---- Buffers ---- */

/* Once a buffer is declared, a kernel's write to a page that holds none is a fault, and diagnoses name buffers. */
int aoclsim_mmd_declare_buffer(int handle, uint64_t address, uint64_t size, int read_only);
int aoclsim_mmd_forget_buffer(int handle, uint64_t address);

/* The sizes of a kernel's __local arguments, in order, for its later starts. */
int aoclsim_mmd_declare_local_sizes(int handle, uint32_t csr_address, const uint32_t *sizes, size_t count);

/* Where this process sees a range of global memory, or NULL. A transfer between a range and its own pointer takes its
 * simulated time but copies nothing. */
void *aoclsim_mmd_map(int handle, uint64_t address, uint64_t size);

/* ---- Fault injection. Each hits the next such operation, once. ---- */

typedef enum {
    AOCLSIM_MMD_LATE_INTERRUPT = 1, /* by `value` nanoseconds */
    AOCLSIM_MMD_LOST_INTERRUPT = 2,
    AOCLSIM_MMD_FAILED_TRANSFER = 3,
    AOCLSIM_MMD_FAILED_PROGRAMMING = 4,
    AOCLSIM_MMD_ECC_ERROR = 5 /* now; `value` is its exception_type */
} aoclsim_mmd_injection_t;

int aoclsim_mmd_inject(int handle, aoclsim_mmd_injection_t injection, uint64_t value);

#ifdef __cplusplus
}
#endif

#endif
