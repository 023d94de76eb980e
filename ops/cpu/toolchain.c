#include "ops/cpu/toolchain.h"

#include "config.h"
#include "ops/cpu/emit.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

typedef LIST(char *) Words;

static void add_words(Words *words, const char *text, Arena *arena)
{
    char *rest, *copy = arena_copy(arena, text, strlen(text) + 1);
    for (char *word = strtok_r(copy, " \t", &rest); word; word = strtok_r(NULL, " \t", &rest))
        *LIST_PUSH(arena, *words) = word;
}

/* No shell and no fork handlers. Returns errno, or 0 and the wait status. */
static int run(char *const *words, const char *log, int *status)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, log, O_WRONLY | O_CREAT, 0600);
    posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    /* mpirun forwards these to a rank's children too, though they are meant for the program. */
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGUSR1);
    sigaddset(&blocked, SIGUSR2);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &blocked);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    pid_t child;
    int problem = posix_spawnp(&child, words[0], &actions, &attributes, words, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    while (!problem && waitpid(child, status, 0) < 0 && errno == EINTR) {
    }
    return problem;
}

/* The text whose first line says most. A linker's own complaint has no "error: " in it, and comes
 * before the driver's. */
static const char *failure_reason(int status, const char *log)
{
    if (WIFSIGNALED(status))
        return strsignal(WTERMSIG(status));
    if (!log || !*log)
        return "it gave no reason";
    const char *first_error = strstr(log, "error: ");
    return first_error && !strstr(first_error, "ld returned") ? first_error : log;
}

enum { SOURCE, OBJECT, LOG, FOLDER, PATH_COUNT };

typedef struct {
    const Toolchain *toolchain;
    const char *source;
    char paths[PATH_COUNT][4096];
    Arena *arena;
    Blob *unit;
    Error *error;
} Compilation;

static bool compile_in_folder(void *user)
{
    Compilation *c = user;
    FILE *file = fopen(c->paths[SOURCE], "we");
    bool is_written = file && fputs(c->source, file) >= 0;
    if (!file || fclose(file) != 0 || !is_written)
        return error_set(c->error, ERROR_COMPILER, "cannot write %s: %s", c->paths[SOURCE],
                         strerror(errno));

    Words words = {0};
    *LIST_PUSH(c->arena, words) = (char *)c->toolchain->compiler;
    add_words(&words, emit_flags, c->arena);
    add_words(&words, c->toolchain->target->flags, c->arena);
    add_words(&words, c->toolchain->flags, c->arena);
    add_words(&words, "-w -pipe -fPIC -shared -o", c->arena);
    *LIST_PUSH(c->arena, words) = c->paths[OBJECT];
    *LIST_PUSH(c->arena, words) = c->paths[SOURCE];
    add_words(&words, SHALE_SLEEF_LIBS " -lm", c->arena);
    *LIST_PUSH(c->arena, words) = NULL;

    int status = 0, problem = run(words.at, c->paths[LOG], &status);
    if (problem)
        return error_set(c->error, ERROR_COMPILER, "cannot start the compiler %s: %s", words.at[0],
                         strerror(problem));
    *c->unit = status == 0 ? blob_read(c->paths[OBJECT], c->arena) : (Blob){0};
    if (c->unit->size > 0)
        return true;
    const char *reason = failure_reason(status, blob_read(c->paths[LOG], c->arena).data);
    return error_set(c->error, ERROR_COMPILER, "the compiler %s failed on generated code: %.*s",
                     words.at[0], (int)strcspn(reason, "\n"), reason);
}

bool toolchain_compile(const Toolchain *toolchain, const char *source, Arena *arena, Blob *unit,
                       Error *error)
{
    static const char *const names[FOLDER] = {"kernels.c", "kernels.so", "log"};
    Compilation c = {
        .toolchain = toolchain, .source = source, .arena = arena, .unit = unit, .error = error};
    const char *temporary = getenv("TMPDIR");
    char folder[sizeof c.paths[0] - 16];
    snprintf(folder, sizeof folder, "%s/shale-XXXXXX",
             temporary && *temporary ? temporary : "/tmp");
    if (!mkdtemp(folder))
        return error_set(error, ERROR_COMPILER, "cannot make the folder %.800s: %s", folder,
                         strerror(errno));
    for (int i = 0; i < PATH_COUNT; i++)
        snprintf(c.paths[i], sizeof c.paths[i], "%s/%s", folder, i == FOLDER ? "" : names[i]);
    bool done = arena_guard(arena, compile_in_folder, &c, error);
    for (int i = 0; i < PATH_COUNT; i++)
        remove(c.paths[i]);
    return done;
}
