/* Eight threads give two boards a random mix of commands, and check all that they read against a model.
 *
 * The parameter is the number of commands. They run in ten rounds, after each of which the host's and the board
 * process's descriptors, threads and memory are counted.
 */
#include "host.h"

#include <dirent.h>

enum { THREADS = 8, ROUNDS = 10, BUFFERS = 4, INTS = 1024, ALIGNED_INTS = 32, SLACK_KB = 16 << 10 };

struct worker {
    pthread_t thread;
    unsigned seed;
    long commands;
    cl_command_queue queues[2];
    int board;
    /* Whatever queue the next command goes to, it waits for this. */
    cl_event last;
    cl_mem buffers[BUFFERS];
    int model[BUFFERS][INTS];
};

static atomic_long callbacks_due;

static void count_callback(cl_event event, cl_int status, void *unused)
{
    (void)event, (void)unused;
    OK(status);
    callbacks_due--;
}

static size_t below(struct worker *w, size_t limit) { return rand_r(&w->seed) % limit; }

static void renew(struct worker *w, int b)
{
    if (w->buffers[b]) OK(clReleaseMemObject(w->buffers[b]));
    w->buffers[b] = counting_buffer(INTS);
    for (int i = 0; i < INTS; i++) w->model[b][i] = i;
}

static void command(struct worker *w)
{
    if (below(w, 16) == 0) w->board ^= 1;
    if (below(w, 200) == 0) renew(w, below(w, BUFFERS));
    cl_command_queue on = w->queues[w->board];
    int b = below(w, BUFFERS), other = (b + 1) % BUFFERS, value = below(w, 1000), data[INTS];
    size_t first = below(w, INTS / ALIGNED_INTS) * ALIGNED_INTS, count = 1 + below(w, INTS - first);
    size_t offset = first * sizeof(int), bytes = count * sizeof(int);
    int *model = &w->model[b][first];
    cl_mem buffer = w->buffers[b];
    cl_event event;

    switch (below(w, 10)) {
    case 0:
        for (size_t i = 0; i < count; i++) model[i] = value + i;
        OK(clEnqueueWriteBuffer(on, buffer, CL_TRUE, offset, bytes, model, 1, &w->last, &event));
        break;
    case 1:
        OK(clEnqueueReadBuffer(on, buffer, CL_FALSE, offset, bytes, data, 1, &w->last, &event));
        if (value % 2) OK(clWaitForEvents(1, &event));
        while (status_of(event) > CL_COMPLETE) usleep(20);
        EXPECT(memcmp(data, model, bytes), 0);
        break;
    case 2:
        for (size_t i = 0; i < count; i++) model[i] = value;
        OK(clEnqueueFillBuffer(on, buffer, &value, sizeof value, offset, bytes, 1, &w->last, &event));
        break;
    case 3:
        memcpy(model, w->model[other], bytes);
        OK(clEnqueueCopyBuffer(on, w->buffers[other], buffer, 0, offset, bytes, 1, &w->last, &event));
        break;
    case 4: {
        cl_map_flags both = CL_MAP_READ | CL_MAP_WRITE;
        int *mapped = MAKE(clEnqueueMapBuffer, on, buffer, CL_TRUE, both, offset, bytes, 1, &w->last, NULL);
        EXPECT(memcmp(mapped, model, bytes), 0);
        mapped[0] = model[0] = value;
        OK(clEnqueueUnmapMemObject(on, buffer, mapped, 0, NULL, &event));
        break;
    }
    case 5: {
        cl_event waits[] = {w->last, MAKE(clCreateUserEvent, context)};
        OK(clEnqueueMarkerWithWaitList(on, 2, waits, &event));
        callbacks_due++;
        OK(clSetEventCallback(event, CL_COMPLETE, count_callback, NULL));
        OK(clSetUserEventStatus(waits[1], CL_COMPLETE));
        OK(clReleaseEvent(waits[1]));
        break;
    }
    default: {
        cl_buffer_region region = {offset, bytes};
        cl_mem part = MAKE(clCreateSubBuffer, buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, &region);
        for (size_t i = 0; i < count; i++) model[i] += value;
        event = add(on, part, count, value, w->last);
        OK(clReleaseMemObject(part));
    }
    }
    OK(clReleaseEvent(w->last));
    w->last = event;
}

static void *work(void *worker)
{
    struct worker *w = worker;
    for (int board = 0; board < 2; board++) w->queues[board] = new_queue(devices[board], 0);
    OK(clEnqueueMarkerWithWaitList(w->queues[0], 0, NULL, &w->last));
    for (int b = 0; b < BUFFERS; b++) renew(w, b);
    for (long i = 0; i < w->commands; i++) command(w);
    OK(clWaitForEvents(1, &w->last));
    OK(clReleaseEvent(w->last));
    for (int board = 0; board < 2; board++) OK(clReleaseCommandQueue(w->queues[board]));
    return NULL;
}

struct usage {
    long descriptors, threads, kilobytes;
};

/* Adds what a process uses, and its children. */
static void measure(int process, struct usage *usage)
{
    char path[64], line[256];
    snprintf(path, sizeof path, "/proc/%d/fd", process);
    DIR *folder = opendir(path);
    ASSERT(folder);
    while (readdir(folder)) usage->descriptors++;
    closedir(folder);

    snprintf(path, sizeof path, "/proc/%d/status", process);
    FILE *file = fopen(path, "r");
    for (long n; fgets(line, sizeof line, file);) {
        if (sscanf(line, "Threads: %ld", &n) == 1) usage->threads += n;
        if (sscanf(line, "VmRSS: %ld", &n) == 1) usage->kilobytes += n;
    }
    fclose(file);

    snprintf(path, sizeof path, "/proc/%d/task/%d/children", process, process);
    if (!(file = fopen(path, "r"))) return;
    for (int child; fscanf(file, "%d", &child) == 1;) measure(child, usage);
    fclose(file);
}

static void soak(void)
{
    static struct worker workers[THREADS];
    struct usage warm = {0}, now;
    long each = atol(parameter) / ROUNDS / THREADS;
    EXPECT(device_count, 2);
    common_kernel("add");
    for (int round = 1; round <= ROUNDS; round++) {
        for (int i = 0; i < THREADS; i++) {
            workers[i].seed = round * THREADS + i, workers[i].commands = each;
            EXPECT(pthread_create(&workers[i].thread, NULL, work, &workers[i]), 0);
        }
        for (int i = 0; i < THREADS; i++) EXPECT(pthread_join(workers[i].thread, NULL), 0);
        while (callbacks_due) usleep(1000);

        /* A thread that has been joined may still be counted for a moment. */
        for (int tries = 0; tries < 100; tries++, usleep(10000)) {
            /* `aoclsim run` is the parent of both the host and the board. */
            measure(getppid(), memset(&now, 0, sizeof now));
            if (round <= 3 || now.threads <= warm.threads) break;
        }
        printf("%8ld commands: %ld descriptors, %ld threads, %ld kB\n", each * THREADS * round, now.descriptors,
               now.threads, now.kilobytes);
        fflush(stdout);
        if (round <= 3) warm = now;
        ASSERT(now.descriptors <= warm.descriptors && now.threads <= warm.threads);
        ASSERT(now.kilobytes <= warm.kilobytes + SLACK_KB);
    }
}

MAIN(CASE(soak))
