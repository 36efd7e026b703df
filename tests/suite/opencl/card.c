/* An MMD with only the vendor's calls, as a real card's has. It passes them on to the library INNER. */
#include <dlfcn.h>
#include <stddef.h>
#include <stdlib.h>
#include <aocl_mmd.h>

#define INNER_CALL(name) ((__typeof__(name) *)dlsym(dlopen(INNER, RTLD_NOW | RTLD_DEEPBIND), #name))
#define PASS_ON(name, parameters, arguments) \
    int aocl_mmd_##name parameters { return INNER_CALL(aocl_mmd_##name) arguments; }

PASS_ON(get_offline_info, (aocl_mmd_offline_info_t id, size_t room, void *out, size_t *size), (id, room, out, size))
PASS_ON(get_info, (int h, aocl_mmd_info_t id, size_t room, void *out, size_t *size), (h, id, room, out, size))
PASS_ON(open, (const char *name), (name))
PASS_ON(close, (int h), (h))
PASS_ON(yield, (int h), (h))
PASS_ON(set_interrupt_handler, (int h, aocl_mmd_interrupt_handler_fn handler, void *data), (h, handler, data))
PASS_ON(set_status_handler, (int h, aocl_mmd_status_handler_fn handler, void *data), (h, handler, data))
PASS_ON(read, (int h, aocl_mmd_op_t op, size_t n, void *to, int via, size_t at), (h, op, n, to, via, at))
PASS_ON(write, (int h, aocl_mmd_op_t op, size_t n, const void *from, int via, size_t at), (h, op, n, from, via, at))
PASS_ON(copy, (int h, aocl_mmd_op_t op, size_t n, int via, size_t from, size_t to), (h, op, n, via, from, to))

/* Programming always destroys the memory. */
int aocl_mmd_program(int h, void *image, size_t size, aocl_mmd_program_mode_t mode)
{
    return mode ? -1 : INNER_CALL(aocl_mmd_program)(h, image, size, mode);
}
