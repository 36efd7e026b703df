/* Runs another host, built as a library, as its plug-in: `plugin LIBRARY CASE close|keep`. */
#include <dlfcn.h>
#include <string.h>

int main(int argc, char **argv)
{
    if (argc != 4) return 2;
    int closes = !strcmp(argv[3], "close");
    for (int round = 0; round <= closes; round++) {
        void *library = dlopen(argv[1], RTLD_NOW);
        int (*run)(int, char **) = library ? dlsym(library, "main") : NULL;
        /* Closing it unloads the ICD loader too. */
        if (!run || run(2, argv + 1) || (closes && dlclose(library))) return 2;
    }
}
