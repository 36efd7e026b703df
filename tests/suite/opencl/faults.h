/* What the hosts that meet faults share. faults.rs gives each a process group and a FAMILY variable of its own. */
#include "host.h"

#include <dirent.h>
#include <signal.h>

static inline size_t read_of_process(const char *process, const char *name, char *text, size_t room)
{
    char path[300];
    snprintf(path, sizeof path, "/proc/%s/%s", process, name);
    FILE *file = fopen(path, "re");
    if (!file) return 0;
    size_t size = fread(text, 1, room, file);
    fclose(file);
    return size;
}

/* Sends a signal, or none if that is 0, to the live processes of this test whose names start so. Counts them. */
static inline int signal_relatives(const char *name, int number)
{
    static char text[1 << 18];
    const char *family = getenv("FAMILY");
    ASSERT(family);
    DIR *processes = opendir("/proc");
    pid_t found[8];
    size_t count = 0;
    for (struct dirent *entry; count < COUNT(found) && (entry = readdir(processes));) {
        size_t size = read_of_process(entry->d_name, "comm", text, sizeof text);
        if (size < strlen(name) || memcmp(text, name, strlen(name))) continue;
        size = read_of_process(entry->d_name, "environ", text, sizeof text);
        if (memmem(text, size, family, strlen(family) + 1)) found[count++] = atoi(entry->d_name);
    }
    closedir(processes);
    for (size_t i = 0; i < count; i++) kill(found[i], number);
    return count;
}

static inline pthread_t in_thread(void *(*run)(void *))
{
    pthread_t thread;
    EXPECT(pthread_create(&thread, NULL, run, NULL), 0);
    return thread;
}

static volatile int *spinning;

/* Queues a kernel that never ends. */
static inline cl_event spin(void)
{
    const char *source = "kernel void spin(global volatile int *flag) { *flag = 1; while (*flag); }";
    cl_kernel kernel = MAKE(clCreateKernel, build(source), "spin");
    cl_event event;
    spinning = clSVMAlloc(context, CL_MEM_READ_WRITE, sizeof *spinning, 0);
    *spinning = 0;
    OK(clSetKernelArgSVMPointer(kernel, 0, (void *)spinning));
    OK(clEnqueueTask(queue, kernel, 0, NULL, &event));
    return event;
}

static inline void await_spin(void)
{
    while (!*spinning) usleep(1000);
}

static inline void check_that_the_board_works(void)
{
    cl_mem data = counting_buffer(64);
    OK(clReleaseEvent(add(queue, data, 64, 5, NULL)));
    EXPECT(int_at(queue, data, 63), 68);
    OK(clReleaseMemObject(data));
}

/* Builds sources that no cache holds, until one fails. */
static inline cl_program build_until_failure(void)
{
    for (int round = 0;; round++) {
        char *source;
        ASSERT(asprintf(&source, "kernel void k() { sizeof \"%s %d\"; }", getenv("FAMILY"), round) > 0);
        cl_program program = from_source(source);
        cl_int built = clBuildProgram(program, 0, NULL, NULL, NULL, NULL);
        if (built == CL_BUILD_PROGRAM_FAILURE) return program;
        OK(built);
    }
}
